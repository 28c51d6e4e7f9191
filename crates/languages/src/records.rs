//! The folder that instrumented code and the probes use. `README.md` describes its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    /// Of a point, or of a mutant.
    pub number: usize,
    /// The test's file or folder, from the repository's root, where that is known.
    pub place: Option<String>,
    /// The running test's name. `None` at import, in a fixture that tests share, or where it cannot be told.
    pub test: Option<String>,
}

impl Hit {
    /// Whether one of the running tests led here, by way of a thread or process that does not know which.
    pub fn is_by_unknown_test(&self) -> bool {
        self.test.as_deref() == Some("?")
    }
}

/// What the last run recorded, each once and in the order in which it happened.
#[derive(Debug, Default)]
pub struct Records {
    /// The points that were reached.
    pub hits: Vec<Hit>,
    /// The mutants of the plan that a test failed with, and those that it passed with.
    pub caught: Vec<Hit>,
    pub missed: Vec<Hit>,
}

impl Records {
    /// `root` is the checkout.
    pub fn read(folder: &Path, root: &Path) -> Self {
        let [hits, caught, missed] = ["hits", "caught", "missed"].map(|name| read(&folder.join(name), root));
        Self { hits, caught, missed }
    }
}

/// The mutants that a probe is to try inside its runner's process, on each test that has just reached one.
#[derive(Clone, Debug, Default)]
pub struct MutantPlan {
    /// Each mutant, with its point.
    pub mutants: Vec<(usize, usize)>,
    /// For each changed test file, the names that it had. Any other test in it goes on until it has caught a mutant.
    pub old_tests: BTreeMap<String, Vec<String>>,
}

impl MutantPlan {
    /// Call it after [`arm`]. The probes stop trying after `time`.
    pub fn write(&self, folder: &Path, root: &Path, time: Duration) -> io::Result<()> {
        let until = (SystemTime::now() + time).duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let located = self.old_tests.iter().map(|(file, names)| (root.join(file).display().to_string(), names));
        let old_tests: BTreeMap<_, _> = located.collect();
        let plan = serde_json::json!({ "until": until, "mutants": self.mutants, "old_tests": old_tests });
        replace(&folder.join("plan"), &plan.to_string())
    }
}

/// Empties the records, and sets the active mutant, for the next run. `folder` is absolute and outside the tree.
pub fn arm(folder: &Path, mutant: Option<usize>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    ["hits", "caught", "missed"].into_iter().try_for_each(|name| replace(&folder.join(name), ""))?;
    MutantPlan::default().write(folder, folder, Duration::ZERO)?;
    replace(&folder.join("mutant"), &mutant.map_or("-1".into(), |id| id.to_string()))
}

/// The last run may have left anything under this name.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    File::create_new(path)?.write_all(text.as_bytes())
}

fn read(path: &Path, root: &Path) -> Vec<Hit> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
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
        Some(Hit { number: point.parse().ok()?, place: locate(place), test })
    });
    let mut seen = BTreeSet::new();
    hits.filter(|hit| seen.insert(hit.clone())).collect()
}
