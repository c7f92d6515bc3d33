//! What a store can be opened by.

use tarndb::{CheckpointStore, ErrorKind};

use crate::place::*;
use crate::support::*;

#[test]
fn a_folder_is_created_and_is_the_same_store_by_its_url() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("not/yet there").display().to_string();
    let (db, data) = machine().open_data();
    fill(&data, 0..10, 10);
    let saved = CheckpointStore::open(&path).unwrap().save(&db.checkpoint().unwrap()).unwrap();
    let by_url = CheckpointStore::open(&format!("file://{path}")).unwrap();
    assert_eq!(by_url.verify(saved.id).unwrap(), saved.total_bytes);
}

#[test]
fn a_location_that_is_no_store_is_refused_by_name() {
    assert_fails(CheckpointStore::open(""), ErrorKind::InvalidInput);
    for location in ["ftp://127.0.0.1/state", "://"] {
        let refusal = CheckpointStore::open_with(location, &[]);
        assert_mentions(&assert_fails(refusal, ErrorKind::InvalidInput), &[location]);
    }
}

/// Opening makes no request, so nothing has to listen at the endpoint.
fn assert_opens_with_its_feature(feature: &str, is_on: bool, url: &str, settings: &[(&str, &str)]) {
    let opened = CheckpointStore::open_with(url, settings);
    if !is_on {
        return assert_mentions(&assert_fails(opened, ErrorKind::Unsupported), &[feature]);
    }
    assert_eq!(opened.unwrap().traffic().requests(), 0);
    let misspelt = CheckpointStore::open_with(url, &[settings, &[("colour", "blue")]].concat());
    assert_mentions(&assert_fails(misspelt, ErrorKind::InvalidInput), &["colour"]);
}

#[test]
fn s3_opens_with_its_feature() {
    let settings = [
        ("AWS_ENDPOINT", "http://127.0.0.1:1"),
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ];
    assert_opens_with_its_feature("s3", cfg!(feature = "s3"), "s3://bucket/orders", &settings);
}

#[test]
fn gcs_opens_with_its_feature() {
    let key = r#"{"gcs_base_url": "http://127.0.0.1:1", "disable_oauth": true,
        "client_email": "", "private_key": "", "private_key_id": ""}"#;
    let settings = [("google_service_account_key", key)];
    assert_opens_with_its_feature("gcs", cfg!(feature = "gcs"), "gs://bucket/orders", &settings);
}

#[test]
fn azure_opens_with_its_feature() {
    let settings = [
        ("azure_storage_endpoint", "http://127.0.0.1:1"),
        ("azure_storage_account_name", "dummy"),
        ("azure_storage_account_key", "ZHVtbXk="),
    ];
    assert_opens_with_its_feature("azure", cfg!(feature = "azure"), "az://box/orders", &settings);
}
