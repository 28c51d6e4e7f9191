//! Landlock on systems other than Linux, where it is never available.

use std::io;

use crate::layout::Layout;
use crate::{Backend, Enforcement};

const ABSENT: &str = "Landlock exists only on Linux";

pub(crate) fn abi() -> Result<u8, String> {
    Err(ABSENT.into())
}

pub(crate) fn enforcement(_abi: u8, _own_network: bool) -> Enforcement {
    Enforcement::all(Backend::Landlock, false)
}

pub(crate) enum Restriction {}

impl Restriction {
    pub(crate) fn new(_abi: u8, _layout: &Layout, _ports: Option<&[u16]>) -> Result<Self, String> {
        Err(ABSENT.into())
    }

    pub(crate) fn enter(&self) -> io::Result<()> {
        match *self {}
    }
}
