//! Tickets, configuration and repositories as people bring them, and what is refused before any model call.

use std::fs;
use std::os::unix::fs::symlink;

use super::cart::{CONFIG, Cart, FIXED, TICKET, test_file};
use crate::stage::{Done, Stage, write_file};

/// A text as Notepad, PowerShell and other editors save it.
fn savings(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        format!("\n{}", text.trim_end()).into(),
    ]
}

#[test]
fn files_saved_on_windows_give_the_same_prompts_and_the_same_change() {
    let outcome = |variant: Option<usize>| {
        let cart = Cart::new();
        let files = [
            ("ticket.md", TICKET),
            ("repo/proofrun.toml", CONFIG),
            ("config/proofrun/config.toml", &cart.model.configuration()),
        ];
        for (path, text) in files {
            write_file(&cart.root.join(path), variant.map_or(text.into(), |index| savings(text)[index].clone()));
        }
        cart.commit(&[]);
        let branch = cart.run(&[]).expect(0).json()["branch"].as_str().unwrap().to_owned();
        (cart.model.asked("plan").remove(0).text, cart.git(&["diff", "main", &branch]), branch)
    };
    let clean = outcome(None);
    (0..3).for_each(|variant| assert_eq!(outcome(Some(variant)), clean, "variant {variant}"));
}

#[test]
fn a_ticket_can_come_from_stdin_in_any_script() {
    let cart = Cart::new();
    write_file(&cart.root.join("ticket.md"), "# Налог — это доля\n\n1. [ ] 500 の 20% は 100\n");
    let mut run = cart.proofrun_command(&["run", "-", "--json"]);
    let done = Done::from(run.stdin(fs::File::open(cart.root.join("ticket.md")).unwrap()).output().unwrap());
    assert_eq!(done.json()["branch"], "proofrun/налог-это-доля");
    assert_eq!(cart.delivered(done, "cart.py"), FIXED);
}

#[test]
fn an_untidy_repository_is_delivered_from_and_left_as_it_was() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
    let needs_module = test_file("free", "tax(0, 0)", 0).replace("import cart\n", "import cart\nimport lib.rates\n");
    let cart = Cart::with(&[
        (".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n"),
        ("model.bin", &pointer),
        ("docs/übersicht 概要.md", "Hallo\n"),
        ("tests/test_free.py", &needs_module),
    ]);
    let module = Stage::new();
    module.commit(&[("rates.py", "STANDARD = 20\n")]);
    cart.git(&["-c", "protocol.file.allow=always", "submodule", "add", module.repo.to_str().unwrap(), "lib"]);
    symlink("docs/übersicht 概要.md", cart.repo.join("README.md")).unwrap();
    cart.commit(&[]);
    cart.git(&["switch", "--detach"]);
    cart.git(&["config", "--remove-section", "user"]);
    cart.write(&[("cart.py", "half written"), ("staged.txt", ""), ("untracked.txt", "")]);
    cart.git(&["add", "staged.txt"]);
    let snapshot =
        || [cart.git(&["status", "--porcelain=2", "--branch"]), fs::read_to_string(cart.repo.join("cart.py")).unwrap()];
    let before = snapshot();

    let mut run = cart.proofrun_command(&["run", "../../ticket.md", "--json"]);
    let done = Done::from(run.current_dir(cart.repo.join("docs")).output().unwrap()).expect(0);
    assert!(done.stderr.contains("uncommitted changes"));
    let changed = cart.git(&["diff", "--name-only", "HEAD", done.json()["branch"].as_str().unwrap()]);
    assert_eq!((changed.as_str(), snapshot()), ("cart.py\ntests/test_share.py\n", before));
}

/// The limit is on the address space, so it holds for the gate's process too.
#[test]
#[cfg(target_os = "linux")]
fn a_test_that_prints_five_gigabytes_fits_in_little_memory_and_disk() {
    let flood = "import os\nimport unittest\n\n\nclass Flood(unittest.TestCase):\n    def test_flood(self):\n        \
                 self.assertEqual(os.system('head -c 5000000000 /dev/zero'), 0)\n";
    let cart = Cart::with(&[("tests/test_flood.py", flood)]);
    let mut limited = cart.command("sh");
    limited.args(["-c", "ulimit -d 400000; exec \"$0\" fix --json", env!("CARGO_BIN_EXE_proofrun")]);
    assert_eq!(Done::from(limited.output().unwrap()).expect(0).json()["outcome"], "nothing-to-do");
    let used = Done::from(cart.command("du").args(["-sm", ".."]).output().unwrap()).stdout;
    assert!(used.split_whitespace().next().unwrap().parse::<u32>().unwrap() < 200, "{used}");
}

#[test]
fn bad_input_exits_2_with_its_cause_before_any_model_call() {
    type Spoil = fn(&Cart);
    let cases: [(Spoil, &[&str], &str); 13] = [
        (|cart| fs::remove_dir_all(cart.repo.join(".git")).unwrap(), &[], "git init"),
        (|cart| drop(cart.git(&["switch", "--orphan", "new"])), &[], "no commits"),
        (|cart| write_file(&cart.root.join("ticket.md"), " \n"), &[], "the ticket is empty"),
        (|cart| write_file(&cart.root.join("ticket.md"), "word ".repeat(60_000)), &[], "256 KiB"),
        (|cart| fs::remove_file(cart.root.join("ticket.md")).unwrap(), &[], "cannot read the ticket"),
        (|cart| cart.configure(""), &[], "no agent found"),
        (|cart| cart.configure("agnet = \"a\""), &[], "unknown field `agnet`"),
        (|cart| cart.commit(&[("proofrun.toml", "[limits]\nattemps = 2")]), &[], "unknown field `attemps`"),
        (|cart| cart.commit(&[("proofrun.toml", "[agents.mine]\nkind = \"openai\"")]), &[], "unknown field `agents`"),
        (|cart| cart.commit(&[("proofrun.toml", &CONFIG.replace("python3", "no-such-python"))]), &[], "no-such-python"),
        (
            |cart| {
                cart.git(&["rm", "-r", "."]);
                cart.commit(&[("README.md", "")]);
            },
            &[],
            "--test",
        ),
        (|_| {}, &["--attempts", "0"], "--attempts must be"),
        (|_| {}, &["--agent", "nobody"], "no agent named `nobody`"),
    ];
    for (spoil, flags, cause) in cases {
        let cart = Cart::new();
        spoil(&cart);
        let done = cart.run(flags).expect(2);
        assert!(done.stderr.contains(cause) && done.stdout.is_empty(), "no {cause:?} in {}", done.stderr);
        assert!(cart.model.roles().is_empty());
    }
}
