//! Where the crate keeps what outlasts a process.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The folders for things of one kind. The first that can be written is used.
pub(crate) fn folders(state_dir: Option<&Path>, kind: &str) -> Vec<PathBuf> {
    if let Some(folder) = state_dir {
        return vec![folder.join(kind)];
    }
    let absolute = |name| Some(PathBuf::from(std::env::var_os(name)?)).filter(|p| p.has_root());
    let user = rustix::process::geteuid().as_raw();
    absolute("XDG_STATE_HOME")
        .or_else(|| Some(absolute("HOME")?.join(".local/state")))
        .map(|state| state.join("wattmatch").join(kind))
        .into_iter()
        .chain([std::env::temp_dir().join(format!("wattmatch-{kind}-{user}"))])
        .collect()
}

/// Makes the folder, for this user alone.
pub(crate) fn create(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// A short name for `key`. It is FNV-1a, since it must be the same in every release.
pub(crate) fn name(key: &[u8]) -> String {
    let hash = key.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{hash:016x}")
}

/// Keeps other processes out of one of the folders.
pub(crate) struct FolderLock(File);

impl FolderLock {
    pub(crate) fn wait(folder: &Path) -> io::Result<Self> {
        let file = File::open(folder)?;
        if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("the folder belongs to another user"));
        }
        file.lock()?;
        Ok(Self(file))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread forked still shares the file.
        let _ = self.0.unlock();
    }
}
