//! What a worker needs: its own clone kept current, and objects carried from one private repository to another.

use crate::layout;
use crate::process::{self, Call};
use crate::{Checkout, Repo, Result};

impl Checkout {
    /// Makes the files those of `rev`, submodules included. Only for a clone that proofrun owns, one caller at a time.
    pub fn force_to(&self, rev: &str) -> Result<()> {
        // A lock can only be a dead process's.
        layout::remove(&self.git_dir.join("index.lock"))?;
        self.call("checkout --quiet --force --detach").arg(self.resolve(rev)?).shielded().run()?;
        if self.root.join(".gitmodules").is_file() {
            let git = |words| Call::new(process::as_user(&self.root), words).env("GIT_TERMINAL_PROMPT", "0").run();
            git("submodule --quiet sync --recursive")?;
            git("submodule --quiet update --init --recursive --force")?;
        }
        // Nothing else ever packs this clone, and a failure to costs only room.
        let _ = self.call("gc --auto --quiet").shielded().run();
        Ok(())
    }
}

impl Repo {
    /// Those of `texts` that are the whole id of an object here.
    pub fn objects_among<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        texts.into_iter().filter(|text| self.objects.has(text)).map(Into::into).collect()
    }

    /// All that `wanted` needs and `known` does not hold, borrowed objects included.
    pub fn pack(&self, wanted: &[String], known: &[String]) -> Result<Vec<u8>> {
        let lines = wanted.iter().map(|id| format!("{id}\n")).chain(known.iter().map(|id| format!("^{id}\n")));
        self.call("pack-objects --quiet --revs --stdout").input(lines.collect::<String>()).bytes()
    }

    pub fn add_pack(&self, pack: Vec<u8>) -> Result<()> {
        self.call("index-pack --stdin").input(pack).run()
    }
}
