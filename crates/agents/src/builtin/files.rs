//! The tools `read`, `write` and `edit`.
//!
//! proofrun never opens a path that a model chose. A small command in the sandbox does, so no link or `..` reaches
//! further than `shell` could.

use std::fmt::Write;
use std::io::Read;
use std::thread;
use std::time::Duration;

use proofrun_model::elide;
use proofrun_sandbox::{Command, Deadline};

use super::tools::Failure;
use crate::{Call, Ending};

const MAX_FILE_BYTES: usize = 8 << 20;
const PAGE_BYTES: usize = 48_000;
const LINE_BYTES: usize = 2_000;

pub(super) fn read(call: &Call<'_>, path: &str, first: usize, count: usize) -> Result<String, Failure> {
    let bytes = load(call, path)?;
    if bytes.contains(&0) {
        return Err(format!("{path} is a binary file").into());
    }
    Ok(page(&String::from_utf8_lossy(&bytes), first.max(1), count.max(1)))
}

fn page(text: &str, first: usize, count: usize) -> String {
    let total = text.lines().count();
    let mut page = String::new();
    for (number, line) in (1..).zip(text.lines()).skip(first - 1) {
        if number - first >= count || page.len() >= PAGE_BYTES {
            return format!("{page}[Line {number} is next, of {total}.]");
        }
        let _ = writeln!(page, "{number}\t{}", elide(line, LINE_BYTES));
    }
    if page.is_empty() { format!("[The file has {total} lines.]") } else { page }
}

pub(super) fn write(call: &Call<'_>, path: &str, content: &str) -> Result<String, Failure> {
    const STORE: &str = r#"[ -f "$1" ] || [ ! -e "$1" ] || { echo "$1 is not a regular file" >&2; exit 1; }
        mkdir -p -- "$(dirname -- "$1")" && cat >"$1""#;
    in_sandbox(call, STORE, path, content.as_bytes())?;
    Ok(format!("Wrote {path}."))
}

pub(super) fn edit(call: &Call<'_>, path: &str, old: &str, new: &str, all: bool) -> Result<String, Failure> {
    let text =
        String::from_utf8(load(call, path)?).map_err(|_| format!("{path} is not UTF-8; change it with `shell`"))?;
    write(call, path, &replace(&text, old, new, all).map_err(|problem| format!("{path} is unchanged: {problem}"))?)
}

fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    // `read` shows no line ends, so the model cannot know that a file's are CRLF.
    let crlf = |part: &str| part.replace("\r\n", "\n").replace('\n', "\r\n");
    let mostly_crlf = text.matches("\r\n").count() * 2 > text.matches('\n').count();
    let convert = text.contains(&crlf(old)) && (mostly_crlf || !text.contains(old));
    let (old, new) = if convert { (crlf(old), crlf(new)) } else { (old.into(), new.into()) };
    match text.matches(&old).count() {
        _ if old.is_empty() => Err("`old` is empty; use `write` for a whole file".into()),
        0 => Err("`old` does not occur in it; read it, and copy the text exactly".into()),
        count if count > 1 && !all => {
            Err(format!("`old` occurs {count} times; give more of its surroundings, or set `all`"))
        }
        _ => Ok(text.replace(&old, &new)),
    }
}

fn load(call: &Call<'_>, path: &str) -> Result<Vec<u8>, Failure> {
    let script = format!(
        r#"[ -f "$1" ] || {{ echo "there is no file $1" >&2; exit 1; }}; head -c {} <"$1""#,
        MAX_FILE_BYTES + 1
    );
    let bytes = in_sandbox(call, &script, path, b"")?;
    if bytes.len() <= MAX_FILE_BYTES {
        Ok(bytes)
    } else {
        Err(format!("{path} is larger than 8 MiB; use `shell`").into())
    }
}

/// Runs `script` on `path`, and returns what it printed.
fn in_sandbox(call: &Call<'_>, script: &str, path: &str, input: &[u8]) -> Result<Vec<u8>, Failure> {
    // It gets none of the role's variables, whose PATH may start with a folder in the worktree.
    let command = Command::argv(["/bin/sh", "-c", script, "sh", path], call.worktree).stdin(input);
    let mut child = call.sandbox.spawn(call.policy, &command)?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (ending, output, complaint) = thread::scope(|scope| {
        let (output, complaint) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        // Neither the timeout nor Ctrl-C cuts this short, which would leave half a file.
        let ending = child.wait(Deadline::after(Duration::from_secs(60)), &proofrun_sandbox::Cancel::new());
        (ending, output.join().unwrap_or_default(), complaint.join().unwrap_or_default())
    });
    match ending? {
        ending if ending.success() => Ok(output),
        _ if call.cancel.is_cancelled() => Err(Failure::Halt(Ending::Cancelled.into())),
        _ => Err(format!("cannot use {path}: {}", String::from_utf8_lossy(&complaint).trim()).into()),
    }
}

fn drain(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // A failed read shows in the command's own ending, as a broken pipe.
    let _ = pipe.map(|pipe| pipe.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_files_own_line_ends() {
        assert_eq!(replace("a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", false).unwrap(), "a\r\nx\r\nb\r\nc\r\n");
        assert_eq!(replace("a\r\nb\r\n", "b", "b\nc", false).unwrap(), "a\r\nb\r\nc\r\n");
        assert_eq!(replace("a\nb\nc\r\n", "b", "b\nx", false).unwrap(), "a\nb\nx\nc\r\n");
    }

    #[test]
    fn an_edit_that_could_mean_several_places_or_none_is_refused() {
        assert!(replace("x x", "x", "y", false).unwrap_err().contains("2 times"));
        assert!(replace("x x", "z", "y", true).unwrap_err().contains("does not occur"));
        assert!(replace("x x", "", "y", true).unwrap_err().contains("empty"));
        assert_eq!(replace("x x", "x", "y", true).unwrap(), "y y");
    }

    #[test]
    fn a_page_says_where_the_next_one_starts() {
        assert_eq!(page("a\nb\nc\nd\n", 2, 2), "2\tb\n3\tc\n[Line 4 is next, of 4.]");
        assert_eq!(page("a\n", 9, 1), "[The file has 1 lines.]");
        assert!(page(&"line\n".repeat(100_000), 1, usize::MAX).len() < PAGE_BYTES + 100);
    }
}
