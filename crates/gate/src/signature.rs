//! Tells whether two rejections are for the same failure.

use proofrun_languages::normalize;
use proofrun_model::Finding;

use crate::store::digest;

/// What failed and how, less whatever differs between two runs of the same failure.
pub(crate) fn stable_text(finding: &Finding) -> String {
    let Finding { code, file, message, after, excerpt, .. } = finding;
    match &finding.identity {
        Some(identity) if identity.is_empty() => String::new(),
        Some(identity) => format!("{code}\n{}", normalize(identity)),
        None => {
            let [file, after, excerpt] = [file, after, excerpt].map(|text| text.as_deref().unwrap_or_default());
            format!("{code}\n{file}\n{}", normalize(&format!("{message}\n{after}\n{excerpt}")))
        }
    }
}

/// A digest, so that no text of a held-out test can be read from it. Empty if nothing blocks.
pub(crate) fn signature(findings: &[Finding]) -> String {
    let mut parts: Vec<_> = findings.iter().filter(|finding| finding.blocking).map(stable_text).collect();
    if parts.is_empty() {
        return String::new();
    }
    parts.retain(|part| !part.is_empty());
    parts.sort();
    parts.dedup();
    digest(&parts)[..16].into()
}

#[cfg(test)]
mod tests {
    use proofrun_model::Code;

    use super::*;

    fn failed(name: &str, why: &str) -> Finding {
        Finding::new(Code::TestFailed, format!("`{name}` fails")).excerpt(why)
    }

    #[test]
    fn the_same_failure_has_the_same_signature_in_any_order() {
        let (a, b) = (failed("a", "cart.py:6: KeyError at 0x7f00aa001234"), failed("b", "OSError"));
        let moved = failed("a", "cart.py:19: KeyError at 0x7f00bb009999").line(Some(19));
        assert_eq!(signature(&[a, b.clone()]), signature(&[b, moved]));
    }

    #[test]
    fn another_failure_has_another_signature() {
        assert_ne!(signature(&[failed("a", "KeyError")]), signature(&[failed("a", "OSError")]));
        assert_ne!(signature(&[failed("a", "assert 1950 == 1500")]), signature(&[failed("a", "assert 1975 == 1500")]));
    }

    #[test]
    fn notes_and_flakes_stay_out_of_a_signature() {
        let flake = failed("b", "OSError").identity("");
        assert_eq!(
            signature(&[failed("a", "x"), flake.clone(), failed("c", "y").note()]),
            signature(&[failed("a", "x")])
        );
        assert!(!signature(&[flake]).is_empty(), "a rejection always has a signature");
        assert!(signature(&[failed("c", "y").note()]).is_empty());
    }
}
