//! .NET projects are detected, and their TRX reports are read. Their code is not parsed.

use proofrun_config::Component;

use crate::detect::Detected;
use crate::detect::folder::Folder;
use crate::ecosystem::*;
use crate::run::setup::quote;

const REPORT: &str = "**/TestResults/*.trx";

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "dotnet",
        settings: include_str!("settings.toml"),
        projects: Projects {
            manifests: &["*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"],
            dependency_lists: &["Directory.Packages.props", "Directory.Build.props", "global.json"],
            lock_files: &["packages.lock.json"],
            programs: &["dotnet"],
            installer: &["dotnet restore"],
            commands: Some(commands),
            covers: Some(|_, _| true),
            outputs: Some(outputs),
            ..Projects::default()
        },
        runners: Runners { compiling: &["dotnet test"], ..Runners::default() },
        output: Output {
            missing_name: &[r"\bCS(0103|0117|0234|0246|1061|1501)\b"],
            compiler_rules: &[r"^CS\d+$"],
            ..Output::default()
        },
        paths: Paths {
            other_code: &["cs", "fs", "vb"],
            settings: &["*.csproj", "*.fsproj", "*.vbproj", "*.runsettings"],
            ..Paths::default()
        },
        packages: Packages { variables: &["DOTNET_ROOT"], ..Packages::default() },
        caches: Caches { places: &[("NUGET_PACKAGES", "nuget")], ..Caches::default() },
        ..Ecosystem::default()
    }
}

fn is_project(name: &str) -> bool {
    [".csproj", ".fsproj", ".vbproj"].iter().any(|ending| name.ends_with(ending))
}

fn outputs(folder: &Folder) -> Vec<String> {
    let places = folder.files().filter(|name| is_project(name)).map(crate::paths::folder_of);
    let places = places.flat_map(|place| ["bin", "obj", "TestResults"].map(|name| crate::paths::join(place, name)));
    places.map(|place| format!("/{}{place}/", folder.prefix)).collect()
}

/// For the folder's solution, or else for each project with tests.
fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    let is_for_tests = |name: &&str| {
        is_project(name)
            && regex!(r"(?i)NET\.Test\.Sdk|MSTest\.Sdk|xunit|nunit|<IsTestProject>true").is_match(&folder.text(name))
    };
    let tests: Vec<_> = folder.files().filter(is_for_tests).collect();
    let solutions = folder.files().filter(|name| !name.contains('/') && regex!(r"\.slnx?$").is_match(name));
    let targets = match solutions.min_by_key(|name| name.len()) {
        _ if tests.is_empty() => return Detected::default(),
        Some(solution) => vec![solution],
        None => tests,
    };
    let each = |command: &str, options: &str| {
        Some(
            targets
                .iter()
                .map(|it| format!("dotnet {command} {}{options}", quote(it)))
                .collect::<Vec<_>>()
                .join(" && "),
        )
    };
    let component = Component {
        prepare: each("restore", ""),
        test: each("test", " --no-restore --logger trx"),
        report: Some(REPORT.into()),
        ..Component::default()
    };
    Detected::new(component, true)
}
