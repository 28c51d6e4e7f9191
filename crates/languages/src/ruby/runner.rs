//! RSpec and minitest. `RUBYOPT` loads a probe for both, which Bundler and Rake hand on.

use std::io;
use std::path::Path;

use crate::run::context::Context;
use crate::run::session::Session;
use crate::run::setup::{Setup, quote};
use crate::run::{Runner, records};

pub(super) struct Ruby;

impl Runner for Ruby {
    fn arm(&mut self, _: &Context, setup: &mut Setup) -> io::Result<()> {
        setup.file("ruby/proofrun_probe.rb", include_str!("probes/proofrun_probe.rb"))?;
        setup.file("ruby/proofrun_probe/on_rspec.rb", include_str!("probes/on_rspec.rb"))?;
        setup.file("ruby/proofrun_probe/on_minitest.rb", include_str!("probes/on_minitest.rb"))?;
        // `RUBYOPT` cannot hold a path with a space in it. A whole path is better, since a script may set `RUBYLIB`.
        let mut probe = setup.path("ruby/proofrun_probe");
        if probe.contains(char::is_whitespace) {
            setup.prepend("RUBYLIB", ':', setup.path("ruby"));
            probe = "proofrun_probe".into();
        }
        setup.prepend("RUBYOPT", ' ', format!("-r{probe}"));
        let kept = |found: &regex::Captures| format!("{}{}", &found[0], quote(&format!("-r{probe} ")));
        setup.command = regex!(r"(^|[\s;&|(])RUBYOPT=").replace_all(&setup.command, kept).into();
        Ok(())
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        ["rspec", "minitest"].into_iter().flat_map(|runner| records::sessions(context, runner, runner)).collect()
    }
}
