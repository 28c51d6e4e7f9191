//! CMake projects that register tests with CTest.

use proofrun_config::Component;

use crate::detect::Detected;
use crate::detect::folder::{Folder, split};

const LISTS: &str = "CMakeLists.txt";

/// `build`, unless the project has files of its own under that name.
fn build_folder(folder: &Folder) -> &'static str {
    if folder.has_starting("build/") || folder.has_any(&["build", "BUILD"]) { "cmake-build" } else { "build" }
}

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let own = folder.has(LISTS).then(|| format!("/{}{}/", folder.prefix, build_folder(folder)));
    own.into_iter().collect()
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    let read = |name: &str| regex!(r"(?m)#.*$").replace_all(&folder.text(name), "").into_owned();
    let top = read(LISTS);
    if !regex!(r"(?i)\bproject\s*\(").is_match(&top) {
        return Detected::default();
    }
    let names = folder.files().filter(|name| split(name).1 == LISTS || name.ends_with(".cmake"));
    let scripts: Vec<_> = names.map(|name| (name, read(name))).collect();
    let enabling = scripts.iter().filter(|(name, text)| {
        split(name).1 == LISTS
            && regex!(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)").is_match(text)
            && regex!(r"^((?i:tests?|unit_?tests?)/)?CMakeLists").is_match(name)
    });
    // CTest finds tests only from the folder that enables them downwards.
    let Some((place, _)) = enabling.map(|(name, _)| split(name)).min_by_key(|(place, _)| place.len()) else {
        return Detected::default();
    };
    let build = build_folder(folder);
    let tests = if place == "." { build.into() } else { format!("{build}/{place}") };
    let option =
        regex!(r"(?i)\boption\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_?(?:UNIT_?)?TEST(?:S|ING)?|[a-z0-9]+_TESTS?)\s");
    let options: String = option.captures_iter(&top).map(|found| format!(" -D{}=ON", &found[1])).collect();
    // Other types of build turn `assert` off.
    let configure = format!("cmake -S . -B {build} -DCMAKE_BUILD_TYPE=Debug{options}");
    let downloads = scripts.iter().any(|(_, text)| regex!(r"(?i)FetchContent_Declare|CPMAddPackage").is_match(text));
    let component = Component {
        prepare: downloads.then(|| format!("{configure} -DFETCHCONTENT_UPDATES_DISCONNECTED=ON")),
        test: Some(format!(
            "{configure} && cmake --build {build} -j \"$(getconf _NPROCESSORS_ONLN)\" && ctest --test-dir {tests} --output-on-failure"
        )),
        ..Component::default()
    };
    Detected::new(component, true)
}
