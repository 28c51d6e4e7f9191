//! The folder that instrumented code uses: `mutant` holds the switch, and `hits` gets a line for each point and test.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub point: usize,
    /// The test's file or folder, from the repository's root, where that is known.
    pub place: Option<String>,
    /// The running test's name. `None` at import, in a fixture that tests share, or where it cannot be told.
    pub test: Option<String>,
}

/// Empties the hits, and sets the active mutant, for the next run. `folder` is absolute and outside the tree.
pub fn arm(folder: &Path, mutant: Option<usize>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in [("hits", String::new()), ("mutant", mutant.map_or("-1".into(), |id| id.to_string()))] {
        // The last run may have left anything under this name.
        let path = folder.join(name);
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        File::create_new(&path)?.write_all(text.as_bytes())?;
    }
    Ok(())
}

/// What the last run recorded, each once. `root` is the checkout.
pub fn hits(folder: &Path, root: &Path) -> Vec<Hit> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(folder.join("hits"));
    let Some(file) = file.ok().filter(|file| file.metadata().is_ok_and(|it| it.is_file())) else { return Vec::new() };
    let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let locate = |place: &str| {
        let path = Path::new(place);
        let inside = path.strip_prefix(&real_root).or_else(|_| path.strip_prefix(root)).ok();
        let path = inside.or_else(|| (!place.is_empty() && root.join(path).is_file()).then_some(path))?;
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| path.to_string_lossy().into_owned())
    };
    let lines = BufReader::new(file.take(SIZE_LIMIT)).split(b'\n').map_while(Result::ok);
    let hits = lines.filter_map(|line| {
        let line = String::from_utf8_lossy(&line);
        let (point, rest) = line.split_once('\t')?;
        let (place, test) = rest.split_once('\t')?;
        let test = (!test.is_empty()).then(|| test.replace('\u{1e}', "\n"));
        Some(Hit { point: point.parse().ok()?, place: locate(place), test })
    });
    hits.collect::<BTreeSet<_>>().into_iter().collect()
}
