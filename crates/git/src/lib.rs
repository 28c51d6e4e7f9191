//! Git plumbing that trusts nothing in a worktree.
//!
//! A [`Checkout`] is the user's repository, read with the user's configuration. A [`Repo`] is private:
//! it borrows the user's objects and reads no configuration but its own. A [`Worktree`] is a folder
//! filled from a `Repo`, whose `.git` file is never consulted.
//!
//! Object ids are hexadecimal strings. Paths are strings with `/`, relative to the root; one that is
//! not UTF-8 survives the round trip, and [`os_path`] gives its name on disk.

mod checkout;
mod clone;
mod deliver;
mod entry;
mod error;
mod history;
mod layout;
mod listing;
mod merge;
mod message;
mod objects;
mod patches;
mod path;
mod process;
mod readable;
mod repo;
mod snapshot;
mod submodules;
mod transfer;
mod trees;
mod view;
mod worktree;

pub use checkout::{Checkout, DefaultBranch};
pub use clone::Origin;
pub use deliver::{Identity, Tip};
pub use entry::{Change, Entry, Mode};
pub use error::GitError;
pub use listing::TreeFiles;
pub use merge::Merge;
pub use message::{declaration_trailer, find_declarations, inert, one_line, parse_declaration, trailer_values};
pub use path::os_path;
pub use process::as_user as user_git;
pub use repo::Repo;
pub use snapshot::{MAX_FILE_BYTES, SCRATCH_DIR};
pub use view::View;
pub use worktree::Worktree;

type Result<T> = std::result::Result<T, GitError>;
