//! A small repository with one bug, and a gate for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use proofrun_config::Dirs;
use proofrun_gate::{Acceptance, Gate, Judge, Progress, Site, Verdict};
use proofrun_git::{Checkout, Entry, Repo};
use proofrun_model::{Declaration, TestId};
use proofrun_sandbox::Sandbox;

pub(crate) const BUGGY: &str = "def subtotal(prices):\n    return sum(prices)\n\n\n\
    def discounted(cents, percent):\n    return cents - percent\n";
pub(crate) const FIXED: &str = "def subtotal(prices):\n    return sum(prices)\n\n\n\
    def discounted(cents, percent):\n    return cents - cents * percent // 100\n";

/// A file's new text, where this stands for its removal.
pub(crate) const GONE: &str = "\0";

pub(crate) type Files<'a> = &'a [(&'a str, &'a str)];

/// A unittest module, which starts several times faster than pytest. Each test is a name and one statement.
pub(crate) fn module(tests: &[(&str, &str)]) -> String {
    let methods: String =
        tests.iter().map(|(name, body)| format!("\n    def {name}(self):\n        {body}\n")).collect();
    format!("import os\nimport unittest\n\nimport cart\n\n\nclass Cart(unittest.TestCase):{methods}")
}

pub(crate) fn subtotal_test() -> String {
    module(&[("test_subtotal", "self.assertEqual(cart.subtotal([150, 250]), 400)")])
}

pub(crate) fn discount_test() -> String {
    module(&[("test_percent_off", "self.assertEqual(cart.discounted(2000, 25), 1500)")])
}

pub(crate) fn claim(requirement: u32, file: &str, name: &str) -> Acceptance {
    Acceptance { requirement, id: TestId::new(file, name), held_out: false, guard: false }
}

pub(crate) fn declared(path: &str) -> Vec<Declaration> {
    vec![Declaration { path: path.into(), reason: "obsolete".into() }]
}

pub(crate) struct Shop {
    pub(crate) site: Site,
    pub(crate) repo: Repo,
    pub(crate) root: PathBuf,
    started: Mutex<Vec<String>>,
    _folder: tempfile::TempDir,
}

impl Shop {
    /// The cart and its passing test. `config` goes on in its component's table.
    pub(crate) fn cart(config: &str, files: Files) -> Self {
        let test = if config.contains("test =") { "" } else { "test = 'python3 -m unittest'\n" };
        let (config, test) = (format!("[[component]]\nname = 'cart'\n{test}{config}"), subtotal_test());
        let base = [
            ("proofrun.toml", &*config),
            ("cart.py", BUGGY),
            ("tests/__init__.py", ""),
            ("tests/test_subtotal.py", &test),
        ];
        Self::of(&[&base, files].concat())
    }

    /// In every file, `$SHARED` stands for a folder outside the repository that commands can write once it is [`Self::share`]d.
    pub(crate) fn of(files: Files) -> Self {
        static SANDBOX: OnceLock<Sandbox> = OnceLock::new();
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let checkout = root.join("shop");
        fs::create_dir(&checkout).unwrap();
        git(&checkout, &["init", "-b", "main"]);
        let base = commit(&root, files);
        let repo = Repo::create(&root.join("private.git"), &Checkout::discover(&checkout).unwrap()).unwrap();
        let site = Site {
            git_dir: repo.git_dir().into(),
            checkout,
            base,
            test: None,
            dirs: Dirs {
                state: root.join("state"),
                cache: root.join("cache"),
                config: root.join("config"),
                ..Dirs::default()
            },
            evidence: root.join("evidence"),
            logs: root.join("logs"),
            sandbox: SANDBOX.get_or_init(|| Sandbox::select().unwrap()).clone(),
            allowed: Default::default(),
            withheld: Vec::new(),
            timeout: Duration::from_secs(120),
            no_cache: false,
            draft: None,
        };
        Self { site, repo, root, started: Mutex::default(), _folder: folder }
    }

    pub(crate) fn share(mut self) -> Self {
        fs::create_dir(self.root.join("shared")).unwrap();
        self.site.allowed.write.push(self.root.join("shared"));
        self
    }

    /// Moves the base on, as a new run would find it.
    pub(crate) fn advance(&mut self, files: Files) {
        self.site.base = commit(&self.root, files);
    }

    /// Writes into the user's checkout without committing.
    pub(crate) fn install(&self, files: Files) {
        write(&self.root, files);
    }

    /// The base with these edits.
    pub(crate) fn tree(&self, files: Files) -> String {
        let blob = |text: &str| Entry::file(self.repo.write_blob(expand(&self.root, text).as_bytes()).unwrap());
        self.repo
            .edit(&self.site.base, files.iter().map(|(path, text)| (path, (*text != GONE).then(|| blob(text)))))
            .unwrap()
    }

    pub(crate) fn gate(&self) -> Gate<'_> {
        Gate::new(self.site.clone()).with_progress(|progress| {
            if let Progress::Started { check, on_base, .. } = progress {
                self.started.lock().unwrap().push(if *on_base { format!("base {check}") } else { check.to_string() });
            }
        })
    }

    pub(crate) fn judge(&self, files: Files) -> Verdict {
        self.judge_with(files, Judge::default())
    }

    pub(crate) fn judge_with(&self, files: Files, ask: Judge) -> Verdict {
        self.gate().judge(Judge { tree: self.tree(files), ..ask }).unwrap()
    }

    /// The commands that began since the last call, sorted, since some run side by side.
    pub(crate) fn started(&self) -> Vec<String> {
        let mut started = std::mem::take(&mut *self.started.lock().unwrap());
        started.sort();
        started
    }

    /// Whether any file below these folders of the shop holds `text`.
    pub(crate) fn holds(&self, folders: &[&str], text: &str) -> bool {
        let files = folders.iter().flat_map(|folder| walkdir::WalkDir::new(self.root.join(folder))).flatten();
        let mut files = files.filter(|entry| entry.file_type().is_file());
        files.any(|entry| String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).contains(text))
    }
}

fn expand(root: &Path, text: &str) -> String {
    text.replace("$SHARED", &root.join("shared").to_string_lossy())
        .replace("$CHECKOUT", &root.join("shop").to_string_lossy())
}

fn write(root: &Path, files: Files) {
    for (path, text) in files {
        let path = root.join("shop").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if *text == GONE { fs::remove_file(path).unwrap() } else { fs::write(path, expand(root, text)).unwrap() }
    }
}

fn commit(root: &Path, files: Files) -> String {
    write(root, files);
    let checkout = root.join("shop");
    git(&checkout, &["add", "-A"]);
    git(&checkout, &["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Base"]);
    git(&checkout, &["rev-parse", "HEAD"])
}

fn git(dir: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(dir).args(args).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub(crate) trait Expect {
    /// Asserts which codes block, in order and without repeats. None is a pass.
    fn blocked_by(self, codes: &[&str]) -> Self;

    fn passes(self) -> Self;

    /// Asserts that some finding's text holds `words`.
    fn says(self, words: &str) -> Self;
}

impl Expect for Verdict {
    #[track_caller]
    fn blocked_by(self, codes: &[&str]) -> Self {
        let mut found: Vec<_> = self.blocking().map(|finding| finding.code.to_string()).collect();
        found.dedup();
        assert_eq!(found, codes, "{:#?}", self.findings);
        self
    }

    #[track_caller]
    fn passes(self) -> Self {
        self.blocked_by(&[])
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(serde_json::to_string(&self.findings).unwrap().contains(words), "no {words:?} in {:#?}", self.findings);
        self
    }
}
