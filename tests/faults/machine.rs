//! A file system in memory that knows what a power cut may do to it.
//!
//! It promises no more than POSIX does: until a file is synced, any of its writes may be lost
//! or torn at a sector, and until a directory is, any change to its names may be lost.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use fastrand::Rng;

const SECTOR: usize = 512;

pub type Inode = usize;

/// One step that changes the file system.
#[derive(Clone, Debug)]
pub enum Step {
    Allocate {
        is_directory: bool,
    },
    Change(Inode, Change),
    Sync(Inode),
    /// What Linux does when a sync fails: the changes stay readable, and are never written.
    FailSync(Inode),
}

#[derive(Clone, Debug)]
pub enum Change {
    Write(usize, Vec<u8>),
    Truncate(usize),
    /// Names that are set or removed together.
    Names(Vec<(String, Option<Inode>)>),
}

#[derive(Clone, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub names: BTreeMap<String, Inode>,
}

impl Data {
    fn apply(&mut self, change: &Change) {
        match change {
            Change::Write(offset, bytes) => {
                let end = offset + bytes.len();
                self.grow(end);
                self.bytes[*offset..end].copy_from_slice(bytes);
            }
            Change::Truncate(size) => {
                self.grow(*size);
                self.bytes.truncate(*size);
            }
            Change::Names(names) => {
                for (name, inode) in names {
                    match inode {
                        Some(inode) => self.names.insert(name.clone(), *inode),
                        None => self.names.remove(name),
                    };
                }
            }
        }
    }

    fn grow(&mut self, size: usize) {
        self.bytes
            .append(&mut vec![0; size.saturating_sub(self.bytes.len())]);
    }
}

#[derive(Clone, Default)]
struct Node {
    is_directory: bool,
    visible: Data,
    durable: Data,
    unsynced: Vec<Change>,
}

#[derive(Clone)]
pub struct Machine {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
pub enum Crash {
    /// The process dies, and the page cache lives on.
    Kill,
    DropUnsynced,
    TearUnsynced,
}

impl Machine {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node {
                is_directory: true,
                ..Node::default()
            }],
        }
    }

    pub fn next_inode(&self) -> Inode {
        self.nodes.len()
    }

    pub fn data(&self, inode: Inode) -> &Data {
        &self.nodes[inode].visible
    }

    pub fn is_directory(&self, inode: Inode) -> bool {
        self.nodes[inode].is_directory
    }

    pub fn find(&self, path: &Path) -> io::Result<Inode> {
        path.components()
            .try_fold(0, |inode, component| match component {
                Component::Normal(name) => {
                    let child = self.data(inode).names.get(name.to_str().unwrap());
                    child.copied().ok_or(ErrorKind::NotFound.into())
                }
                _ => Ok(inode),
            })
    }

    /// The contents of every file that has a name.
    pub fn files(&self) -> Vec<&[u8]> {
        let (mut waiting, mut files) = (vec![0], Vec::new());
        while let Some(inode) = waiting.pop() {
            waiting.extend(self.data(inode).names.values());
            files.push(&self.data(inode).bytes[..]);
        }
        files
    }

    pub fn take(&mut self, step: &Step) {
        match step {
            &Step::Allocate { is_directory } => self.nodes.push(Node {
                is_directory,
                ..Node::default()
            }),
            Step::Change(inode, change) => {
                self.nodes[*inode].visible.apply(change);
                self.nodes[*inode].unsynced.push(change.clone());
            }
            Step::Sync(inode) => {
                let node = &mut self.nodes[*inode];
                node.unsynced
                    .drain(..)
                    .for_each(|change| node.durable.apply(&change));
            }
            Step::FailSync(inode) => self.nodes[*inode].unsynced.clear(),
        }
    }

    pub fn after(&self, crash: Crash, rng: &mut Rng) -> Self {
        let survive = |node: &Node| {
            let mut data = node.durable.clone();
            for change in node
                .unsynced
                .iter()
                .filter(|_| matches!(crash, Crash::TearUnsynced))
            {
                for part in sectors(change) {
                    if rng.u8(..3) > 0 {
                        data.apply(&part);
                    }
                }
            }
            Node {
                is_directory: node.is_directory,
                visible: data.clone(),
                durable: data,
                unsynced: Vec::new(),
            }
        };
        match crash {
            Crash::Kill => self.clone(),
            _ => Self {
                nodes: self.nodes.iter().map(survive).collect(),
            },
        }
    }
}

/// The parts of a change that reach the disk independently.
fn sectors(change: &Change) -> Vec<Change> {
    let Change::Write(offset, bytes) = change else {
        return vec![change.clone()];
    };
    let (mut parts, mut at, mut rest) = (Vec::new(), *offset, &bytes[..]);
    while !rest.is_empty() {
        let part = rest
            .split_off(..rest.len().min(SECTOR - at % SECTOR))
            .unwrap();
        parts.push(Change::Write(at, part.to_vec()));
        at += part.len();
    }
    parts
}
