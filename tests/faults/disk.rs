//! The journal's [`Disk`] on a simulated machine, with a record of every step and faults on demand.

use std::any::Any;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use scened::journal::files::{Disk, File};

use crate::machine::{Change, Inode, Machine, Step};

#[derive(Clone)]
pub struct FaultyDisk(Arc<Mutex<Inner>>);

pub struct Inner {
    pub machine: Machine,
    pub steps: Vec<Step>,
    /// The next sync of a path that contains this fails.
    pub failing_sync: Option<&'static str>,
    /// The bytes that all files may take.
    pub capacity: Option<usize>,
}

impl FaultyDisk {
    pub fn new(machine: Machine) -> Self {
        let inner = Inner {
            machine,
            steps: Vec::new(),
            failing_sync: None,
            capacity: None,
        };
        Self(Arc::new(Mutex::new(inner)))
    }

    pub fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap()
    }

    fn handle(&self, inode: Inode, path: &Path) -> Box<dyn File> {
        Box::new(Handle {
            disk: self.clone(),
            inode,
            path: path.to_owned(),
        })
    }
}

impl Inner {
    pub fn used(&self) -> usize {
        self.machine.files().iter().map(|bytes| bytes.len()).sum()
    }

    fn take(&mut self, step: Step) {
        self.machine.take(&step);
        self.steps.push(step);
    }

    fn name(&mut self, path: &Path, inode: Option<Inode>) -> io::Result<()> {
        let parent = self.machine.find(path.parent().unwrap())?;
        self.take(Step::Change(
            parent,
            Change::Names(vec![(file_name(path), inode)]),
        ));
        Ok(())
    }

    fn find_or_make(&mut self, path: &Path, is_directory: bool) -> io::Result<Inode> {
        self.machine.find(path).or_else(|_| {
            let inode = self.machine.next_inode();
            self.take(Step::Allocate { is_directory });
            self.name(path, Some(inode)).map(|()| inode)
        })
    }

    fn remove(&mut self, path: &Path) -> io::Result<()> {
        let names = self.machine.data(self.machine.find(path)?).names.clone();
        names
            .keys()
            .try_for_each(|name| self.remove(&path.join(name)))?;
        self.name(path, None)
    }

    fn sync(&mut self, inode: Inode, path: &Path) -> io::Result<()> {
        if self
            .failing_sync
            .take_if(|part| path.to_str().unwrap().contains(*part))
            .is_some()
        {
            self.take(Step::FailSync(inode));
            return Err(io::Error::other("injected I/O error"));
        }
        self.take(Step::Sync(inode));
        Ok(())
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}

impl Disk for FaultyDisk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let inode = self.inner().machine.find(path)?;
        Ok(self.handle(inode, path))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let inode = self.inner().find_or_make(path, false)?;
        let file = self.handle(inode, path);
        file.truncate(0).map(|()| file)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let folders: Vec<_> = path.ancestors().collect();
        folders
            .iter()
            .rev()
            .try_for_each(|folder| self.inner().find_or_make(folder, true).map(drop))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let machine = &self.inner().machine;
        let inode = machine.find(path)?;
        let names = machine.data(inode).names.keys().cloned();
        machine
            .is_directory(inode)
            .then(|| names.collect())
            .ok_or(ErrorKind::NotADirectory.into())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut inner = self.inner();
        let inode = Some(inner.machine.find(from)?);
        if from.parent() != to.parent() {
            inner.name(to, inode)?;
            return inner.name(from, None);
        }
        let parent = inner.machine.find(from.parent().unwrap())?;
        let names = vec![(file_name(from), None), (file_name(to), inode)];
        inner.take(Step::Change(parent, Change::Names(names)));
        Ok(())
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.inner().remove(path)
    }

    fn remove_tree(&self, path: &Path) -> io::Result<()> {
        self.inner().remove(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        let mut inner = self.inner();
        let inode = inner.machine.find(path)?;
        inner.sync(inode, path)
    }

    fn lock(&self, _path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(()))
    }
}

struct Handle {
    disk: FaultyDisk,
    inode: Inode,
    path: PathBuf,
}

impl File for Handle {
    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.inner().machine.data(self.inode).bytes.len() as u64)
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let inner = self.disk.inner();
        let bytes = inner
            .machine
            .data(self.inode)
            .bytes
            .get(offset as usize..offset as usize + len);
        bytes.map(Vec::from).ok_or(ErrorKind::UnexpectedEof.into())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (offset, mut inner) = (offset as usize, self.disk.inner());
        let free = inner
            .capacity
            .map_or(usize::MAX / 2, |all| all.saturating_sub(inner.used()));
        let room = (inner.machine.data(self.inode).bytes.len() + free).saturating_sub(offset);
        let written = &bytes[..bytes.len().min(room)];
        if !written.is_empty() {
            inner.take(Step::Change(
                self.inode,
                Change::Write(offset, written.to_vec()),
            ));
        }
        (written.len() == bytes.len()).ok_or(ErrorKind::StorageFull.into())
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.disk
            .inner()
            .take(Step::Change(self.inode, Change::Truncate(size as usize)));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.inner().sync(self.inode, &self.path)
    }
}
