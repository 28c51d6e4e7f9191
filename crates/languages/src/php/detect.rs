//! PHP projects, with Composer or without. `vendor` is never borrowed, since its autoloader names the user's own source.

use proofrun_config::Component;

use crate::detect::Detected;
use crate::detect::folder::Folder;

/// With nothing installed, Composer leaves out `autoload-dev` unless it is told otherwise.
const AUTOLOADER: &str = "composer dump-autoload --dev --no-interaction";

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    folder.untracked(&["composer.lock", "vendor/"])
}

pub(super) fn commands(folder: &Folder, test: Option<&str>) -> Detected {
    let manifest = folder.data("composer.json");
    let lists = ["require", "require-dev"].into_iter().filter_map(|key| manifest[key].as_object());
    // PHP itself and its extensions have no vendor.
    let packages: Vec<&str> =
        lists.flat_map(|list| list.keys()).map(String::as_str).filter(|name| name.contains('/')).collect();
    let has = |package: &str| packages.contains(&package);
    let installs =
        !(packages.is_empty() || packages == ["phpunit/phpunit"] && test.is_some_and(|it| it.starts_with("phpunit")));

    let settings = ["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"].into_iter().find(|name| folder.has(name));
    let has_bootstrap = settings.is_some_and(|name| folder.text(name).contains("bootstrap="));
    let home = ["tests", "test", "Tests"]
        .into_iter()
        .find(|name| folder.child(name).files().any(|it| it.ends_with("Test.php")));
    let bin = manifest["config"]["bin-dir"].as_str().unwrap_or("vendor/bin").trim_end_matches('/');
    let runner = match () {
        _ if has("pestphp/pest") => None,
        _ if has("symfony/phpunit-bridge") && !has("phpunit/phpunit") => Some(format!("{bin}/simple-phpunit")),
        _ if packages.iter().any(|name| regex!("phpunit|testbench").is_match(name)) => Some(format!("{bin}/phpunit")),
        _ if manifest.is_object() && !has_bootstrap => Some("phpunit --bootstrap vendor/autoload.php".into()),
        _ => Some("phpunit".into()),
    };
    let test =
        if settings.is_some() { runner } else { runner.zip(home).map(|(runner, home)| format!("{runner} {home}")) };
    let has_class_map = ["autoload", "autoload-dev"].iter().any(|key| manifest[key]["classmap"].is_array());
    let analyses = has("phpstan/phpstan") && folder.has_starting("phpstan.");
    let has_tests = test.is_some() && folder.files().any(|file| file.ends_with("Test.php"));
    let component = Component {
        prepare: manifest
            .is_object()
            .then(|| if installs { "composer install --no-interaction --no-progress" } else { AUTOLOADER }.into()),
        // A class map has to learn of new classes.
        build: has_class_map.then(|| AUTOLOADER.into()),
        typecheck: analyses.then(|| format!("{bin}/phpstan analyse --no-progress --error-format=raw")),
        test,
        ..Component::default()
    };
    Detected::new(component, has_tests)
}
