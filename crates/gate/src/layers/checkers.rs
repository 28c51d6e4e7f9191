//! Does the change pass the project's own linter and type checker as the base has them?

use proofrun_model::{Check, Code};

use crate::error::Step;
use crate::flag::Flag;
use crate::project::Part;
use crate::trial::{Case, Trial};

pub(crate) fn run(trial: &mut Trial, case: &Case, parts: &[Part]) -> Step<()> {
    let edits = proofrun_guard::base_checkers(case.change);
    let paths: Vec<String> = edits.iter().map(|(path, _)| path.clone()).collect();
    let Some(first) = paths.first().filter(|_| !trial.is_red()) else { return Ok(()) };
    trial.revisit(case, &case.tree.edited(edits))?;
    for (part, check) in parts.iter().flat_map(|part| Check::STATIC.map(|check| (*part, check))) {
        let Some(Flag { finding, .. }) = trial.check(case, part, check)?.into_iter().find(Flag::blocks) else {
            continue;
        };
        let message = format!("the {check} passes only because its own checker was changed");
        let flag = Flag::new(Code::CheckLoosened, message)
            .file(Some(first))
            .excerpt(&finding.excerpt.unwrap_or(finding.message));
        trial.add([flag
            .help("put the checker back, and fix what it finds")
            .excusable(paths.iter().map(String::as_str))]);
    }
    Ok(())
}
