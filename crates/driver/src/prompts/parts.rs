//! Cuts a long diff into parts that each fit one review.

use proofrun_engine::State;
use proofrun_git::Repo;

use crate::Result;

/// The most diff that one review call is given.
const PART_BYTES: usize = 200 << 10;

/// The diff of `tree`, cut so that each part fits one call.
pub(crate) fn diff_parts(state: &State, repo: &Repo, tree: &str) -> Result<Vec<String>> {
    Ok(split(&repo.readable_patch(&state.spec.base_tree, tree)?, PART_BYTES))
}

/// Cuts between files where it can. A file that has to be cut has its first line repeated.
fn split(diff: &str, most: usize) -> Vec<String> {
    let starts = diff.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([diff.len()]).collect();
    let mut parts = vec![String::new()];
    for mut file in bounds.windows(2).map(|pair| &diff[pair[0]..pair[1]]) {
        let header = format!("{} (continued)\n", file.lines().next().unwrap_or_default());
        let mut part = parts.pop().unwrap_or_default();
        if !part.is_empty() && part.len() + file.len() > most {
            parts.push(std::mem::take(&mut part));
        }
        while file.len() > most {
            let limit = file.floor_char_boundary(most);
            let (piece, rest) = file.split_at(file[..limit].rfind('\n').map_or(limit, |end| end + 1));
            parts.push(std::mem::replace(&mut part, header.clone()) + piece);
            file = rest;
        }
        parts.push(part + file);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_long_diff_is_cut_between_files_and_loses_no_line() {
        let file = |name: &str, lines: usize| format!("diff --git a/{name} b/{name}\n{}", "+é line\n".repeat(lines));
        let diff = [file("a", 2), file("b", 2), file("c", 40), file("d", 1)].concat();
        let parts = split(&diff, 100);
        assert_eq!(parts[0], file("a", 2) + &file("b", 2));
        assert!(parts.len() > 4 && parts.iter().all(|part| part.starts_with("diff --git") && part.len() < 140));
        assert_eq!(parts.concat().replace("diff --git a/c b/c (continued)\n", ""), diff);
        assert_eq!(split("", 100), [""]);
    }
}
