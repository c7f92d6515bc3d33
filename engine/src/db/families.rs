//! Creating, changing and dropping families.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use tarndb_io::{Error, ErrorKind, Result};
use tarndb_sst::cache::Rows;

use super::Core;
use crate::FamilyOptions;
use crate::family::{Config, FamilyState};
use crate::manifest::Edit;

impl Core {
    pub fn families(&self) -> Result<Vec<Arc<FamilyState>>> {
        let writer = self.writer.lock();
        self.check_open()?;
        Ok(writer.families().cloned().collect())
    }

    fn family_named(&self, name: &str) -> Result<Option<Arc<FamilyState>>> {
        Ok(self.families()?.into_iter().find(|family| family.name == name))
    }

    pub fn no_family(&self, name: &str) -> Error {
        Error::new(
            ErrorKind::NotFound,
            format!("{} has no family {name:?}", self.folder.path().display()),
        )
    }

    pub fn open_family(&self, name: &str, options: &FamilyOptions) -> Result<Arc<FamilyState>> {
        let _family_changes = self.family_changes.lock();
        let family = self.apply_options(name, options);
        self.time_is_held.store(false, SeqCst);
        family
    }

    /// A change of TTL holds the time: what expired during the commit would come back after it.
    fn apply_options(&self, name: &str, options: &FamilyOptions) -> Result<Arc<FamilyState>> {
        let family = self.family_named(name)?;
        let before =
            family.as_ref().map(|family| family.view.load().config.clone()).unwrap_or_default();
        let config = before
            .with(options, || self.hold_time())
            .map_err(|error| error.context(format!("family {name:?}")))?;
        match family {
            Some(family) if config.is_same_as(&before) => Ok(family),
            Some(family) => self.change_family(&family, Arc::new(config)).map(|()| family),
            None if self.read_only => Err(self.no_family(name)),
            None => self.create_family(name, Arc::new(config)),
        }
    }

    /// Creates a family that must not exist.
    pub fn create_new_family(&self, name: &str, config: Config) -> Result<Arc<FamilyState>> {
        let _family_changes = self.family_changes.lock();
        self.check_writable()?;
        if self.family_named(name)?.is_some() {
            let message = format!("{} already has a family {name:?}", self.folder.path().display());
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        self.create_family(name, Arc::new(config))
    }

    fn create_family(&self, name: &str, config: Arc<Config>) -> Result<Arc<FamilyState>> {
        let mut catalog = self.catalog.lock();
        let family = FamilyState::new(
            catalog.new_family_id()?,
            name,
            config,
            Arc::default(),
            self.folder.cache(),
        );
        catalog.commit(self, Edit { create: Some(family.clone()), ..Edit::default() })?;
        drop(catalog);
        self.schedule.lock().add_family(&family);
        self.writer.lock().add_family(&family, &self.budget);
        Ok(family)
    }

    fn change_family(&self, family: &Arc<FamilyState>, config: Arc<Config>) -> Result<()> {
        let before = family.view.load().config.clone();
        if config.settings != before.settings {
            self.wait_for_checkpoints()?;
        }
        let mut writer = self.exclude_writes();
        // A memtable is laid out for its family's operator.
        if config.settings.operator != before.settings.operator {
            writer.seal(self);
        }
        let mut catalog = self.catalog.lock();
        if config.settings != before.settings {
            self.check_writable()?;
            catalog.commit(
                self,
                Edit { settings: Some((family.id, &config.settings)), ..Edit::default() },
            )?;
        }
        // Rows that were cached before a compaction filter came may be ones that it will remove.
        let rows = Rows::new(self.folder.cache());
        family.edit_view(|view| (view.config, view.rows) = (config.clone(), rows.clone()));
        writer.reconfigure(family.id, config);
        drop((catalog, writer));
        self.reconsider(family.id);
        Ok(())
    }

    pub fn drop_family(&self, name: &str) -> Result<()> {
        let _family_changes = self.family_changes.lock();
        self.check_writable()?;
        let family = self.family_named(name)?.ok_or_else(|| self.no_family(name))?;
        // The drop is durable at once, and so must all be that came before the family's last write.
        self.exclude_writes().bar_family(family.id, true);
        let edit = Edit { drop: Some(family.id), ..Edit::default() };
        // What a remote database publishes is its tables, so there they must be in those.
        let earlier = if self.tier.is_some() { self.flush() } else { self.sync() };
        let dropped = earlier
            .and_then(|()| self.wait_for_checkpoints())
            .and_then(|()| self.catalog.lock().commit(self, edit));
        dropped.inspect_err(|_| self.exclude_writes().bar_family(family.id, false))?;
        self.exclude_writes().remove_family(self, family.id);
        self.schedule.lock().remove_family(family.id);
        family.retire(self.no_family(name));
        self.budget.pool().wake();
        Ok(())
    }
}
