//! From a URL to a bucket. Connecting makes no request.

use std::fmt::Display;
use std::sync::Arc;

use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreScheme};
use tarndb_io::{Error, ErrorKind, Result};
use url::Url;

use super::Bucket;

/// A provider's settings by name, or `None` for those of the environment.
type Settings<'a> = Option<&'a [(&'a str, &'a str)]>;

/// Builds a cloud's client, if its feature is on. Repeating requests is left to the bucket.
macro_rules! cloud {
    ($feature:literal, $builder:ty, $url:expr, $settings:expr) => {{
        #[cfg(feature = $feature)]
        let client = (|| {
            let mut builder = $settings.map_or_else(<$builder>::from_env, |_| <$builder>::new());
            for (name, value) in $settings.unwrap_or_default() {
                builder = builder.with_config(name.to_ascii_lowercase().parse()?, *value);
            }
            let once = object_store::RetryConfig { max_retries: 0, ..Default::default() };
            builder.with_url($url.as_str()).with_retry(once).build()
        })()
        .map(|client| Box::new(client) as Box<dyn ObjectStore>)
        .map_err(|cause| invalid($url, cause));
        #[cfg(not(feature = $feature))]
        let client: Result<Box<dyn ObjectStore>> = Err(Error::new(
            ErrorKind::Unsupported,
            format!("{} needs tarndb's `{}` feature, which this build lacks", $url, $feature),
        ));
        client
    }};
}

impl Bucket {
    /// The bucket at `location`: a folder, or a `file:`, `s3:`, `gs:` or `az:` URL.
    pub fn open(location: &str, settings: Settings<'_>) -> Result<Self> {
        if !location.contains("://") {
            return Self::in_folder(location.as_ref());
        }
        let url = &Url::parse(location).map_err(|cause| invalid(location, cause))?;
        let unknown = || invalid(url, "it is no folder, and no file:, s3:, gs: or az: URL");
        let (scheme, prefix) = ObjectStoreScheme::parse(url).map_err(|_| unknown())?;
        let client = match scheme {
            ObjectStoreScheme::Local => {
                return Self::in_folder(&url.to_file_path().map_err(|()| unknown())?);
            }
            ObjectStoreScheme::AmazonS3 => {
                cloud!("s3", object_store::aws::AmazonS3Builder, url, settings)
            }
            ObjectStoreScheme::GoogleCloudStorage => {
                cloud!("gcs", object_store::gcp::GoogleCloudStorageBuilder, url, settings)
            }
            ObjectStoreScheme::MicrosoftAzure => {
                cloud!("azure", object_store::azure::MicrosoftAzureBuilder, url, settings)
            }
            _ => Err(unknown()),
        }?;
        let location = location.trim_end_matches('/');
        // The settings may name another endpoint. They hold secrets, so only a digest is kept.
        let digest = crc32fast::hash(format!("{settings:?}").as_bytes());
        Ok(Self {
            location: location.into(),
            identity: format!("{location} {digest}").into(),
            ..Self::new(Arc::new(PrefixStore::new(client, prefix)))
        })
    }
}

pub(super) fn invalid(location: impl Display, why: impl Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot open the store \"{location}\": {why}"))
}
