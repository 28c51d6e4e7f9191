//! Ruby projects, with Bundler or without.

use proofrun_config::Component;

use crate::detect::Detected;
use crate::detect::folder::Folder;

const LOAD_TESTS: &str =
    r#"ruby -Ilib -Itest -e 'Dir["FOLDER/**/{*_test,test_*,*_spec}.rb"].sort.each { |file| require "./#{file}" }'"#;

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    folder.untracked(&["Gemfile.lock", "gems.locked", "coverage/", "vendor/bundle/"])
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    let is_bundled = folder.has_any(&["Gemfile", "gems.rb"]);
    let lists = folder.files().filter(|name| regex!(r"^(Gemfile|gems\.rb|[^/]+\.gemspec)$").is_match(name));
    let gems: String = lists.map(|name| folder.text(name)).collect();
    let run = |command: &str| format!("{}{command}", if is_bundled { "bundle exec " } else { "" });

    let specs = folder.files().any(|file| file.starts_with("spec/") && file.ends_with("_spec.rb"));
    let tests = folder.files().any(|file| regex!(r"^test/(.*/)?(test_[^/]+|[^/]+_test)\.rb$").is_match(file));
    let helper = folder.text("spec/spec_helper.rb");
    let is_rspec = specs && (folder.has(".rspec") || gems.contains("rspec") || !(gems + &helper).contains("minitest"));
    let minitest = (tests || specs && !is_rspec).then(|| match () {
        _ if folder.has_any(&["bin/rails"]) && folder.has("config/application.rb") => "bin/rails test".into(),
        _ => {
            run(&rake_task(folder).unwrap_or_else(|| LOAD_TESTS.replace("FOLDER", if tests { "test" } else { "spec" })))
        }
    });
    let runners: Vec<String> = is_rspec.then(|| run("rspec")).into_iter().chain(minitest).collect();
    let lints = folder.has(".rubocop.yml") && is_bundled && folder.invocations().any(|run| run.has("rubocop"));
    let component = Component {
        // Gems that are installed already need no network.
        prepare: is_bundled.then(|| "bundle install --local || bundle install".into()),
        test: (!runners.is_empty()).then(|| runners.join(" && ")),
        lint: lints.then(|| run("rubocop --format emacs")),
        ..Component::default()
    };
    Detected::new(component, !runners.is_empty())
}

/// The Rakefile's task for minitest, which knows the project's load path and patterns.
fn rake_task(folder: &Folder) -> Option<String> {
    let text = folder.text("Rakefile");
    let found = regex!(r#"TestTask\.(?:new|create)\b[ (]*(?:[:"'](\w+))?"#).captures_iter(&text);
    let names: Vec<&str> = found.map(|found| found.get(1).map_or("test", |name| name.as_str())).collect();
    match names[..] {
        [only] if !text.contains("namespace") => Some(format!("rake {only}")),
        _ => (names.contains(&"test") || regex!(r"task[ (]:?test\b").is_match(&text)).then(|| "rake test".into()),
    }
}
