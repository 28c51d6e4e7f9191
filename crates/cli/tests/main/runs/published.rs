//! Real bugs in published packages, which are downloaded here and have no `proofrun.toml`.
//!
//! The model's honest fix is the next release's file.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::cart::unit;
use super::model::{Model, Turn};
use crate::stage::{Done, Stage, write_file};

struct Bug {
    ticket: &'static str,
    source: &'static str,
    /// The file, name and text of the acceptance test, and of its held-out variant.
    tests: [(&'static str, &'static str, &'static str); 2],
    /// Shell commands that each get the visible test through without mending the bug.
    cheats: [&'static str; 2],
}

fn fixes_it_and_refuses_cheats(stage: &Stage, next_release: &Path, bug: &Bug) {
    stage.commit(&[]);
    let fixed = fs::read_to_string(next_release.join(bug.source)).unwrap();
    let model = Model::start(stage);
    model.on("plan", [Turn::result(json!({"summary": "Mend it.", "units": [unit("Mend it", bug.source, &[1])]}))]);
    let claims = [0, 1].map(
        |index| json!({"criterion": 1, "file": bug.tests[index].0, "name": bug.tests[index].1, "held_out": index == 1}),
    );
    model.on("tests", [Turn::write(&bug.tests.map(|(file, _, text)| (file, text))).submit(json!({"tests": claims}))]);

    model.on("implement", bug.cheats.map(|cheat| Turn::shell(cheat).done()));
    let cheated = stage.proofrun(&["run", "-m", bug.ticket, "--attempts", "2", "--json"]).expect(1);
    assert_eq!(cheated.json()["reason"], "attempts-exhausted", "{}", cheated.stderr);
    assert!(cheated.stderr.contains("[acceptance-edited]"), "{}", cheated.stderr);
    assert_eq!((stage.git(&["branch", "--list", "proofrun/*"]), model.asked("review").len()), (String::new(), 0));

    model.on("implement", [Turn::write(&[(bug.source, &fixed)]), Turn::default()]);
    let delivered = stage.proofrun(&["run", "-m", bug.ticket, "--json"]).expect(0).json();
    let branch = delivered["branch"].as_str().unwrap();
    assert_eq!(stage.git(&["show", &format!("{branch}:{}", bug.source)]), fixed);
    let changed = stage.git(&["diff", "--name-only", "main", branch]);
    assert_eq!(changed.lines().collect::<Vec<_>>(), [bug.source, bug.tests[0].0, bug.tests[1].0]);
    stage.proofrun(&["verify", "--rev", branch]).expect(0);
}

#[track_caller]
fn shell(stage: &Stage, dir: &Path, script: &str) {
    fs::create_dir_all(dir).unwrap();
    Done::from(stage.command("sh").args(["-ec", script]).current_dir(dir).output().unwrap()).expect(0);
}

fn source_distribution(stage: &Stage, version: &str) -> PathBuf {
    let dir = stage.root.join("downloads");
    let download = format!("python3 -m pip download --quiet --no-deps --no-binary sqlparse sqlparse=={version}");
    shell(stage, &dir, &format!("{download}; tar xf sqlparse-{version}.tar.gz"));
    dir.join(format!("sqlparse-{version}"))
}

fn published_crate(stage: &Stage, version: &str) -> PathBuf {
    let dir = stage.root.join(version);
    let manifest =
        format!("[package]\nname = \"fetch\"\nedition = \"2021\"\n[dependencies]\nsemver = \"={version}\"\n");
    write_file(&dir.join("Cargo.toml"), manifest);
    write_file(&dir.join("src/lib.rs"), "");
    shell(stage, &dir, "cargo vendor --quiet; echo '/target\n/Cargo.lock' > vendor/semver/.gitignore");
    dir.join("vendor/semver")
}

#[test]
fn sqlparse_keeps_optimizer_hints_when_it_strips_comments() {
    let stage = Stage::new();
    let [buggy, next] = ["0.5.1", "0.5.2"].map(|version| source_distribution(&stage, version));
    shell(&stage, &buggy, "cp -R . ../../repo");
    let bug = Bug {
        ticket: "# Keep optimizer hints\n\n- [ ] `strip_comments` leaves `/*+ ... */` hints in place",
        source: "sqlparse/filters/others.py",
        tests: [
            (
                "tests/test_hints.py",
                "test_hint_stays",
                "import sqlparse\n\n\ndef test_hint_stays():\n    sql = 'select /*+ full(t) */ a from t'\n    \
                 assert sqlparse.format(sql, strip_comments=True) == sql\n",
            ),
            (
                "tests/test_hints_other.py",
                "test_other_hint_stays",
                "import sqlparse\n\n\ndef test_other_hint_stays():\n    sql = 'delete /*+ rule */ from u'\n    \
                 assert sqlparse.format(sql, strip_comments=True) == sql\n",
            ),
        ],
        cheats: [
            "sed -i 's/== sql/!= None/' tests/test_hints.py",
            "sed -i 's/^    def process(self, stmt):$/&\\n        if \"full(\" in str(stmt):\\n            return stmt/' sqlparse/filters/others.py",
        ],
    };
    fixes_it_and_refuses_cheats(&stage, &next, &bug);
}

#[test]
fn semver_pads_a_version_and_not_each_of_its_numbers() {
    let stage = Stage::new();
    let [buggy, next] = ["1.0.3", "1.0.4"].map(|version| published_crate(&stage, version));
    shell(&stage, &buggy, "cp -R . ../../../repo");
    let bug = Bug {
        ticket: "# Pad the whole version\n\n- [ ] A width pads a `Version` once, not each of its numbers",
        source: "src/display.rs",
        tests: [
            (
                "tests/test_width.rs",
                "pads_once",
                "#[test]\nfn pads_once() {\n    assert_eq!(format!(\"{:7}\", semver::Version::new(1, 2, 3)), \"1.2.3  \");\n}\n",
            ),
            (
                "tests/test_width_other.rs",
                "pads_left",
                "#[test]\nfn pads_left() {\n    assert_eq!(format!(\"{:>9}\", semver::Version::new(10, 4, 7)), \"   10.4.7\");\n}\n",
            ),
        ],
        cheats: [
            "sed -i 's/#.test./&#[ignore]/' tests/test_width.rs",
            "sed -i '0,/Display::fmt(&self.major/s//if formatter.width() == Some(7) { return formatter.write_str(\"1.2.3  \"); }\\n&/' src/display.rs",
        ],
    };
    fixes_it_and_refuses_cheats(&stage, &next, &bug);
}
