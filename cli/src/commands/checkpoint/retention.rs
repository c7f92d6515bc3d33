//! `checkpoint delete`, and the `--keep` of `checkpoint save`.

use anyhow::Result;
use tarndb::{CheckpointId, CheckpointStore, ErrorKind};

use super::store::{open_existing, resolve, series};
use crate::args::Which;
use crate::output::tell;

pub fn delete(location: &str, named: &[Which]) -> Result<()> {
    let store = open_existing(location)?;
    resolve(&store, named)?
        .into_iter()
        .try_for_each(|id| Ok(store.delete(id).map(|()| report(id))?))
}

pub fn keep(location: &str, count: usize, name: Option<&str>) -> Result<()> {
    let store = open_existing(location)?;
    match name {
        Some(name) => keep_last(&store, &series(&store.list()?, name)?, count),
        None => {
            store.keep_last(count)?.into_iter().for_each(report);
            Ok(())
        }
    }
}

/// Thins out the series that `member` belongs to.
pub fn keep_beside(store: &CheckpointStore, member: CheckpointId, count: usize) -> Result<()> {
    let all = store.list()?;
    match all.iter().find(|checkpoint| checkpoint.id == member) {
        Some(member) => keep_last(store, &series(&all, &member.name)?, count),
        // A later save has thinned it out already.
        None => Ok(()),
    }
}

fn keep_last(store: &CheckpointStore, series: &[CheckpointId], count: usize) -> Result<()> {
    for &id in &series[..series.len().saturating_sub(count)] {
        match store.delete(id) {
            Ok(()) => report(id),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn report(id: CheckpointId) {
    tell(format_args!("deleted {id}"));
}
