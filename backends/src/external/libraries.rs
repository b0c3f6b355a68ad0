//! The shared libraries of a program, which hold all of a compiler such as Debian's `llc`.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The program, and the libraries that `ldd` names for it. A script has none.
pub fn with_libraries(program: &Path) -> Vec<PathBuf> {
    let listing = Command::new("ldd").arg(program).output().map(|ran| ran.stdout);
    let listing = String::from_utf8_lossy(&listing.unwrap_or_default()).into_owned();
    let libraries =
        listing.lines().filter_map(|line| line.split_once(" => ")?.1.rsplit_once(" (0x"));
    std::iter::once(program.to_owned()).chain(libraries.map(|(path, _)| path.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shell_needs_the_c_library() {
        let files = with_libraries(Path::new("/bin/sh"));
        assert!(files.iter().all(|file| file.is_file()), "{files:?}");
        assert!(files.iter().any(|file| file.to_string_lossy().contains("libc.")), "{files:?}");
    }
}
