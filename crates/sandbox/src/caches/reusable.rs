//! The caches whose tools name each entry by its content or its release, so that none can be out of date.

use std::path::PathBuf;

use super::Caches;

const REUSABLE: &[&str] = &[
    "bun",
    "cargo/git",
    "cargo/registry",
    "corepack",
    "go-build",
    "go/pkg",
    "npm",
    "pip",
    "pnpm",
    "pnpm-home/.tools",
    "poetry/artifacts",
    "poetry/cache",
    "uv",
    "uv-python",
    "xdg/Cypress",
    "xdg/ms-playwright",
    "xdg/node-gyp",
    "xdg/yarn",
    "yarn/cache",
];

impl Caches {
    /// Downloads, and what Go has compiled. The rest of the folder may hold anything that a command left.
    pub fn reusable(&self) -> Vec<PathBuf> {
        REUSABLE.iter().map(|place| self.dir().join(place)).collect()
    }

    /// Those of them that never hold a package which was built from a project's own source.
    pub fn of_compilers(&self) -> Vec<PathBuf> {
        ["cargo/git", "cargo/registry", "go-build", "go/pkg"].map(|place| self.dir().join(place)).into()
    }
}
