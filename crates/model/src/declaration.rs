//! A reason for changing files, which a person or an agent gives.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why existing tests were changed, or a file that the plan does not name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Declaration {
    /// A path, folder or glob.
    pub path: String,
    pub reason: String,
}
