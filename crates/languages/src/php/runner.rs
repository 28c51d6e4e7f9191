//! PHPUnit. One more folder of PHP's settings has a script run before it, however it is installed or started.

use std::io;
use std::path::Path;

use crate::run::context::Context;
use crate::run::session::Session;
use crate::run::setup::Setup;
use crate::run::{Runner, records};

pub(super) struct Php;

impl Runner for Php {
    fn arm(&mut self, _: &Context, setup: &mut Setup) -> io::Result<()> {
        for (name, text) in [
            ("prepend", include_str!("probes/prepend.php")),
            ("bootstrap", include_str!("probes/bootstrap.php")),
            ("Session", include_str!("probes/Session.php")),
            ("Listener", include_str!("probes/Listener.php")),
            ("Tracer", include_str!("probes/Tracer.php")),
        ] {
            setup.file(&format!("php/{name}.php"), text)?;
        }
        setup.file("php/probe.ini", &format!("auto_prepend_file = \"{}\"\n", setup.path("php/prepend.php")))?;
        // The empty entry stands for PHP's own folder.
        setup.prepend("PHP_INI_SCAN_DIR", ':', format!(":{}", setup.path("php")));
        Ok(())
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        records::sessions(context, "phpunit", "phpunit")
    }
}
