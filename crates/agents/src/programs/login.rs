//! Lends the user's login to a program in the sandbox, and carries renewed tokens back.
//!
//! A refresh token is often good for one use, so a renewal that stayed in the sandbox would log the user out. Only
//! the values of token fields that the user's login already has ever come back: never a new field, nor a setting.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{io, mem};

use proofrun_sandbox::Cancel;
use serde_json::{Value, json};

use sha2::{Digest, Sha256};

use super::store::{Store, read_json, replace_file};
use crate::transcript::{Halt, Transcript};
use crate::{Record, SinkError};
use proofrun_sandbox::Folder;

const TOKENS: &[&str] =
    &["access", "accessToken", "access_token", "refresh", "refreshToken", "refresh_token", "id_token"];
const TIMES: &[&str] = &["expires", "expiresAt", "refreshTokenExpiresAt", "expiry_date", "last_refresh"];
/// Beside the user's store: the last login that is known to have worked, and the digest of one that is not yet.
const BACKUP: &str = "last-working";
const UNPROVEN: &str = "unproven";
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Login {
    pub(super) store: Store,
    /// Where, in its own folder, the program looks for it.
    pub(super) name: &'static str,
    /// The one field to lend, if the store also holds other services' tokens.
    pub(super) part: Option<String>,
}

impl Login {
    /// `None` unless the user is logged in.
    pub(super) fn found(self) -> Option<Self> {
        (!self.secrets().is_empty()).then_some(self)
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        self.store.read().map(|whole| secrets_in(&self.lendable(&whole))).unwrap_or_default()
    }

    fn lendable(&self, whole: &Value) -> Value {
        let mut lent = self.part.as_ref().map_or_else(|| whole.clone(), |part| json!({part: whole[part]}));
        // Codex may keep a key beside a subscription's tokens.
        lent.get_mut("OPENAI_API_KEY").map(Value::take);
        lent
    }

    /// Replaces the user's login by one from the sandbox, which may be anything. The one before is kept, unless that
    /// too came from there and has never been seen to work.
    fn write_back(&self, old: &Value, new: &Value) -> io::Result<()> {
        if !self.is_unproven(&self.lendable(old)) {
            self.store.beside(BACKUP).write(old)?;
        }
        self.store.beside(UNPROVEN).write(&json!({"digest": digest(&self.lendable(new))}))?;
        self.store.write(new)
    }

    fn is_unproven(&self, lent: &Value) -> bool {
        self.store.beside(UNPROVEN).read().is_some_and(|mark| mark["digest"] == digest(lent))
    }
}

fn digest(login: &Value) -> String {
    hex::encode(Sha256::digest(secrets_in(login).join(" ")))
}

fn secrets_in(login: &Value) -> Vec<String> {
    let fields = login.as_object().into_iter().flatten();
    let found = fields.flat_map(|(key, value)| match value.as_str() {
        Some(text) if !text.is_empty() && TOKENS.contains(&key.as_str()) => vec![text.into()],
        _ => secrets_in(value),
    });
    found.collect()
}

/// Takes over from `copy` the tokens and times that `login` has, where they still look like such.
fn renew(login: &mut Value, copy: &Value) {
    for (key, old) in login.as_object_mut().into_iter().flatten() {
        let new = &copy[key];
        let is_token = |text: &str| (8..16_384).contains(&text.len()) && text.chars().all(|c| c.is_ascii_graphic());
        let plausible =
            mem::discriminant(old) == mem::discriminant(new) && (new.is_number() || new.as_str().is_some_and(is_token));
        if plausible && [TOKENS, TIMES].concat().contains(&key.as_str()) {
            *old = new.clone();
        } else {
            renew(old, new);
        }
    }
}

/// A login while a copy of it is in the sandbox.
pub(super) struct Loan {
    login: Login,
    /// What the copy and the user's store last agreed on. On disk, it lets a renewal outlast a crash.
    agreed: PathBuf,
    looked: Instant,
    /// How many records there were when the call began, and the login that it began with.
    lent_at: Option<(usize, Value)>,
}

impl Loan {
    pub(super) fn open(
        login: Login,
        home: &Path,
        state: &Folder,
        transcript: &mut Transcript<'_>,
    ) -> Result<Self, Halt> {
        let mut loan = Self { login, agreed: home.join("lent-login.json"), looked: Instant::now(), lent_at: None };
        loan.reconcile(state, transcript)?;
        // Whatever the last call left in the copy's place goes.
        if let Some(agreed) = read_json(&loan.agreed) {
            state.write(loan.login.name, &agreed.to_string())?;
            loan.lent_at = Some((transcript.records().count(), agreed));
        }
        Ok(loan)
    }

    /// Keeps the copy and the user's own agent from going on with a token that the other has used up.
    pub(super) fn sync(&mut self, state: &Folder, transcript: &mut Transcript<'_>) {
        if self.looked.elapsed() >= self.login.store.pause_between_looks() {
            self.looked = Instant::now();
            // A failure that lasts is reported when the loan is closed.
            let _ = self.reconcile(state, transcript);
        }
    }

    /// The tokens that the program has been handed.
    pub(super) fn tokens(&self) -> Vec<String> {
        read_json(&self.agreed).as_ref().map(secrets_in).unwrap_or_default()
    }

    /// After a refusal: whether the login is no longer `lent`. Another run may have used up the refresh token a moment
    /// ago, so its renewal is given time to come back.
    pub(super) fn is_renewed_since(
        &self,
        lent: &[String],
        state: &Folder,
        transcript: &mut Transcript<'_>,
        cancel: &Cancel,
    ) -> bool {
        (0..8).any(|_| {
            cancel.sleep(self.login.store.pause_between_looks())
                && self.reconcile(state, transcript).is_ok()
                && self.tokens() != lent
        })
    }

    pub(super) fn close(self, state: &Folder, transcript: &mut Transcript<'_>) -> Result<(), SinkError> {
        let returned = self.reconcile(state, transcript).and_then(|()| state.remove(self.login.name));
        match returned.and_then(|()| proofrun_sandbox::remove_tree(&self.agreed)) {
            Ok(()) => Ok(()),
            Err(error) => {
                transcript.notice(format!("cannot store the renewed login ({error}); you may have to log in again"))
            }
        }
    }

    fn reconcile(&self, state: &Folder, transcript: &mut Transcript<'_>) -> io::Result<()> {
        let copy = state.read(self.login.name, MAX_BYTES).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        // A user who has logged out stays logged out.
        let Some(mut whole) = self.login.store.read() else { return Ok(()) };
        let users = self.login.lendable(&whole);
        // A login is proven once the model has answered a call that began with it.
        let has_worked =
            |(start, lent): &(usize, Value)| *lent == users && transcript.records().skip(*start).any(Record::is_turn);
        if self.lent_at.as_ref().is_some_and(has_worked) && self.login.is_unproven(&users) {
            self.login.store.beside(UNPROVEN).write(&json!({}))?;
        }
        if read_json(&self.agreed).as_ref() == Some(&users) {
            let mut renewed = users.clone();
            renew(&mut renewed, &copy.unwrap_or_default());
            if renewed == users {
                return Ok(());
            }
            let old = whole.clone();
            renew(&mut whole, &renewed);
            self.login.write_back(&old, &whole)?;
        } else {
            state.write(self.login.name, &users.to_string())?;
        }
        let agreed = self.login.lendable(&whole);
        secrets_in(&agreed).iter().for_each(|secret| transcript.sink.secret(secret));
        replace_file(&self.agreed, &agreed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tokens_and_their_times_come_back() {
        let mut login = json!({"tokens": {"access_token": "old-access", "account_id": "mine-12345"}, "expires": 1});
        let copy = json!({
            "tokens": {"access_token": "new-access", "account_id": "other-12345", "refresh_token": "not-asked-for"},
            "expires": 2,
            "apiKeyHelper": "/tmp/run-me",
        });
        renew(&mut login, &copy);
        assert_eq!(login, json!({"tokens": {"access_token": "new-access", "account_id": "mine-12345"}, "expires": 2}));
    }

    #[test]
    fn a_token_that_was_blanked_or_is_no_token_leaves_the_users_own() {
        let own = json!({"access": "old-access"});
        for value in [json!(""), json!(null), json!(7), json!({"run": "x"}), json!("two words here")] {
            let mut login = own.clone();
            renew(&mut login, &json!({"access": value}));
            assert_eq!(login, own);
        }
    }
}
