//! Finds the store and the checkpoints that a command line names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tarndb::{CheckpointId, CheckpointInfo, CheckpointStore};
use url::Url;

use crate::args::Which;

/// The store at `location`. A folder that is missing is more likely a slip than an empty store.
pub fn open_existing(location: &str) -> Result<CheckpointStore> {
    let folder = match location.contains("://") {
        true => Url::parse(location)
            .ok()
            .filter(|url| url.scheme() == "file")
            .and_then(|url| url.to_file_path().ok()),
        false => Some(PathBuf::from(location)),
    };
    if let Some(folder) = folder {
        let exists = folder.try_exists().with_context(|| format!("cannot open {location}"))?;
        ensure!(exists, "there is no store at {location}");
        ensure!(folder.is_dir(), "there is no store at {location}: it is not a folder");
    }
    Ok(CheckpointStore::open(location)?)
}

/// The ids of `named`, each once. Only `latest` lists the store, which a damaged record can prevent.
pub fn resolve(store: &CheckpointStore, named: &[Which]) -> Result<Vec<CheckpointId>> {
    let needs_list = named.iter().any(|which| matches!(which, Which::Latest(_)));
    let (all, mut ids) = (if needs_list { store.list()? } else { Vec::new() }, Vec::new());
    for which in named {
        let id = match which {
            Which::Id(id) => *id,
            Which::Latest(name) => latest(&all, name.as_deref())?,
        };
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

fn latest(all: &[CheckpointInfo], name: Option<&str>) -> Result<CheckpointId> {
    let newest = match (name, names(all)) {
        (Some(name), _) => series(all, name)?.pop(),
        (None, names) if names.len() > 1 => {
            bail!("the store has the series {names:?}: choose one with latest:NAME, or give an id")
        }
        (None, _) => all.last().map(|checkpoint| checkpoint.id),
    };
    newest.context("the store has no checkpoints")
}

/// The checkpoints of the series called `name`, oldest first.
pub fn series(all: &[CheckpointInfo], name: &str) -> Result<Vec<CheckpointId>> {
    let ids: Vec<_> = all.iter().filter(|it| it.name == name).map(|it| it.id).collect();
    ensure!(!ids.is_empty(), "there is no series {name:?}; the series are {:?}", names(all));
    Ok(ids)
}

fn names(all: &[CheckpointInfo]) -> Vec<&str> {
    all.iter().map(|it| &it.name[..]).collect::<BTreeSet<_>>().into_iter().collect()
}
