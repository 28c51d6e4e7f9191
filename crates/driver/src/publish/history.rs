//! What the commits of a published branch tell about who made them.

use proofrun_engine::Route;
use proofrun_git::Checkout;
use proofrun_receipt::Receipt;
use serde::Deserialize;

use crate::Result;

/// The receipt in a commit's message, if it names that commit's own tree. Its signature is not checked.
pub(super) fn receipt_of(checkout: &Checkout, commit: &str) -> Result<Option<Receipt>> {
    let tree = checkout.tree_of(commit)?;
    Ok(read(&checkout.message(commit)?).filter(|receipt| receipt.tree == tree))
}

/// The newest receipt among the commits of a range.
pub(super) fn last_receipt(checkout: &Checkout, range: &str) -> Result<Option<Receipt>> {
    Ok(checkout.messages(range)?.iter().rev().find_map(|message| read(message)))
}

fn read(message: &str) -> Option<Receipt> {
    proofrun_receipt::find(message).ok()??.unverified().ok()
}

/// Whether all that `tip` adds to `trunk` was delivered by proofrun, so that replacing it loses nobody's work.
///
/// Names and trailers would not tell: proofrun commits as the user, and an amended commit keeps its message.
pub(super) fn is_all_ours(checkout: &Checkout, tip: &str, trunk: &str) -> Result<bool> {
    let mut commit = tip.to_owned();
    while !checkout.is_ancestor(&commit, trunk)? {
        let Some(receipt) = receipt_of(checkout, &commit)? else { return Ok(false) };
        // `check` signs anybody's work, and its receipts name no route.
        let route = Route::deserialize(&receipt.predicate.claims["command"]).ok();
        if route != Some(Route::FollowUp) {
            return Ok(route.is_some());
        }
        // A follow-up is one commit, on top of whatever anybody had pushed.
        let Some(parent) = checkout.find(&format!("{commit}^"))? else { return Ok(false) };
        commit = parent;
    }
    Ok(true)
}
