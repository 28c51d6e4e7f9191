//! Packs a run up as it goes, and unpacks it on another machine.
//!
//! What travels is the journal, the git objects that it names, the evidence of a pass and the receipt. Worktrees,
//! caches and the baseline are made again, and agent programs' homes stay behind, since they may hold logins.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proofrun_engine::{Event, Outcome, State};
use proofrun_gate::find_leaks;
use proofrun_git::{Checkout, Repo};
use proofrun_journal::{Entry, Journal};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::folder::RunFolder;
use crate::logbook::{decode, listing};
use crate::run::Run;
use crate::{DriveError, Host, Result, Summary, branches};

/// What a run has added since the parcel before. This is a stored format.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parcel {
    pub entries: Vec<Entry>,
    /// The gate's files, by name.
    pub evidence: BTreeMap<String, String>,
    pub receipt: Option<String>,
    /// A git pack, or nothing.
    #[serde(skip)]
    pub objects: Vec<u8>,
}

/// Knows how much of a run has been packed.
pub struct Packer {
    folder: RunFolder,
    journal: Journal,
    last: Option<Entry>,
    /// Objects that whoever unpacks will have, with all that they hold.
    known: Vec<String>,
}

impl Packer {
    pub fn next_parcel(&mut self) -> Result<Parcel> {
        let mut parcel = Parcel::default();
        let last = self.journal.read(&self.folder.id, self.last.as_ref(), |entry| {
            parcel.entries.push(entry.clone());
            Result::Ok(())
        })?;
        let events = events(&self.folder.id, &parcel.entries)?;
        for event in &events {
            match event {
                Event::Started { spec } => self.known = vec![spec.base.clone(), spec.base_tree.clone()],
                Event::Ended { outcome: Outcome::Passed(pass) } => {
                    parcel.evidence.extend(pass.evidence.as_ref().map(|id| self.evidence(id)).transpose()?.flatten());
                }
                Event::Ended { outcome: Outcome::Signed { .. } } => parcel.receipt = Some(read(&self.folder.receipt)?),
                _ => {}
            }
        }
        let repo = Repo::open(&self.folder.git_dir())?;
        let wanted = named_objects(&repo, &events, &self.known);
        if !wanted.is_empty() {
            parcel.objects = repo.pack(&wanted, &self.known)?;
        }
        self.known.extend(wanted);
        self.last = last;
        Ok(parcel)
    }

    fn evidence(&self, id: &str) -> Result<Option<(String, String)>> {
        let folder = self.folder.evidence();
        let mut names = fs::read_dir(&folder).map_err(DriveError::at(&folder))?.flatten().map(|file| file.file_name());
        let name = names.find_map(|name| name.into_string().ok().filter(|name| name.contains(id)));
        name.map(|name| read(&folder.join(&name)).map(|text| (name, text))).transpose()
    }
}

impl Host {
    /// Puts the run that `parcels` add up to in place of any copy here, with `clone` as its repository.
    ///
    /// With no events among them, the run has yet to start.
    pub fn unpack(&self, run: &str, clone: &Path, parcels: Vec<Parcel>) -> Result<(Packer, Option<Summary>)> {
        let (folder, checkout) = (self.folder(run), Checkout::discover(clone)?);
        self.release(run, clone, false)?;
        let _lock = folder.lock()?;
        let entries: Vec<_> = parcels.iter().flat_map(|parcel| parcel.entries.iter().cloned()).collect();
        let history = events(run, &entries)?;
        let mut packer = Packer { folder, journal: self.journal()?, last: entries.last().cloned(), known: Vec::new() };
        let Some(State { spec, delivery, .. }) = State::fold(history.iter().cloned()) else {
            return Ok((packer, None));
        };
        checkout.resolve(&spec.base)?;
        let repo = Repo::create(&packer.folder.git_dir(), &checkout)?;
        for parcel in parcels {
            lay_out(parcel, &packer.folder, &repo)?;
        }
        packer.known = vec![spec.base.clone(), spec.base_tree.clone()];
        packer.known.extend(named_objects(&repo, &history, &packer.known));
        if let Some(commit) = &delivery.commit {
            checkout.import(&repo, commit)?;
            branches::pin(&checkout, run, commit)?;
        }

        let started_at = decode(run, &json!(entries[0].at).to_string())?;
        let first = State::new(spec);
        packer.journal.restore(&listing(run, started_at, &first), &entries)?;
        let mut log = self.logbook(&Summary::of(run, started_at, &first))?;
        let receipt = delivery.receipt.map(|_| packer.folder.receipt.clone());
        log.record(Event::Moved { repository: checkout.root, receipt })?;
        Ok((packer, Some(log.summary())))
    }

    /// Where the receipt of a run that was driven elsewhere is to be saved.
    pub fn receipt_file(&self, run: &str) -> Result<PathBuf> {
        let file = self.folder(run).receipt;
        let made = proofrun_model::create_private_folder(file.parent().unwrap_or(&file));
        made.map_err(DriveError::at(&file)).map(|()| file)
    }

    /// Removes this machine's copy of a run that is stored elsewhere, apart from its audit trail if that is to stay.
    pub fn release(&self, run: &str, clone: &Path, keep_trail: bool) -> Result<()> {
        let (folder, checkout, journal) = (self.folder(run), Checkout::discover(clone)?, self.journal()?);
        let _lock = folder.lock()?;
        if let Some(listing) = journal.with_prefix(run)?.pop() {
            let Summary { branch, unverified, .. } = decode(run, &listing.summary)?;
            let names = branch.iter().chain(&unverified).map(|branch| branches::full_name(branch));
            for name in names.chain([branches::pin_name(run)]) {
                checkout.find(&name)?.map(|commit| branches::remove(&checkout, &name, &commit)).transpose()?;
            }
        }
        if !keep_trail {
            journal.remove(run)?;
        }
        folder.remove()
    }
}

impl Run<'_> {
    /// Whether a tree would take one of this machine's secrets along to the store.
    pub(crate) fn would_leak(&self, tree: &str) -> Result<bool> {
        let spec = &self.state().spec;
        Ok(spec.options.on_workers && !find_leaks(&self.repo, &spec.base_tree, tree, &self.log.secrets)?.is_empty())
    }
}

fn events(run: &str, entries: &[Entry]) -> Result<Vec<Event>> {
    entries.iter().map(|entry| decode(run, &entry.body)).collect()
}

/// Any string of an event that steers the run may name an object, so a new kind of event needs nothing here.
fn named_objects(repo: &Repo, events: &[Event], known: &[String]) -> Vec<String> {
    fn gather(value: Value, texts: &mut BTreeSet<String>) {
        match value {
            Value::String(text) => drop(texts.insert(text)),
            Value::Array(items) => items.into_iter().for_each(|item| gather(item, texts)),
            Value::Object(fields) => fields.into_values().for_each(|field| gather(field, texts)),
            _ => {}
        }
    }
    let mut texts = BTreeSet::new();
    let steering = events.iter().filter(|event| !matches!(event, Event::Heard { .. } | Event::Noted { .. }));
    steering.for_each(|event| gather(json!(event), &mut texts));
    repo.objects_among(texts.iter().filter(|text| !known.contains(text)).map(String::as_str))
}

fn lay_out(parcel: Parcel, folder: &RunFolder, repo: &Repo) -> Result<()> {
    if !parcel.objects.is_empty() {
        repo.add_pack(parcel.objects)?;
    }
    let place = |(name, text): (String, String)| Some((folder.evidence().join(Path::new(&name).file_name()?), text));
    let receipt = parcel.receipt.map(|text| (folder.receipt.clone(), text));
    parcel.evidence.into_iter().filter_map(place).chain(receipt).try_for_each(|(path, text): (PathBuf, _)| {
        let written = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, text));
        written.map_err(DriveError::at(&path))
    })
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(DriveError::at(path))
}
