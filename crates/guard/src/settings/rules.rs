//! What each setting does to how much a check proves. A key that is not here is left to the runs.

use super::setting::{MEASURES, OPERANDS};
use super::tools::Tool;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// A switch that makes the tool check more.
    Strict,
    /// One that `strict` also turns on.
    PartOfStrict,
    /// One that is on unless it is turned off.
    OnByDefault,
    /// One that runs the tests which hold this text. It is on by default or not.
    Runs(&'static str, bool),
    /// A switch that makes the tool check less, or pass whatever it finds.
    Lax,
    /// A value whose mere presence does so.
    Bypass,
    /// A number that has to be reached.
    Floor,
    /// A number that may not be passed, and what it is if it is not set.
    Ceiling(f64),
    /// One of these words, which go from the weakest to the strictest, and the default.
    Mode(&'static [&'static str], &'static str),
    /// A rule's level: off, warning or error.
    Level,
    /// A list of what is checked. Only the entries that start with this text count.
    Checks(&'static str),
    /// A list of what is not checked.
    Waives,
    /// Lists of rule codes, each of which stands for all that start with it.
    Selects,
    Ignores,
    /// Picks tests by their names, or by their marks.
    Filter,
    /// Patterns of the files that are checked, and of those that are not. Each is a regular expression or a glob.
    Includes {
        regex: bool,
    },
    Excludes {
        regex: bool,
    },
    /// The same for the source files whose coverage is measured.
    Measures,
    Omits {
        regex: bool,
    },
    /// Regular expressions for the lines whose coverage is not measured.
    OmitsLines,
    /// Names another file of settings.
    Redirects,
}

use Effect::{
    Bypass, Ceiling, Checks, Filter, Floor, Ignores, Lax, Level, Measures, Mode, OmitsLines, OnByDefault, PartOfStrict,
    Redirects, Runs, Selects, Strict, Waives,
};

const INCLUDES: Effect = Effect::Includes { regex: false };
const EXCLUDES: Effect = Effect::Excludes { regex: false };
const INCLUDES_MATCHING: Effect = Effect::Includes { regex: true };
const EXCLUDES_MATCHING: Effect = Effect::Excludes { regex: true };
const OMITS: Effect = Effect::Omits { regex: false };
const OMITS_MATCHING: Effect = Effect::Omits { regex: true };
const RETRIES: Effect = Ceiling(0.0);

/// Keys as [`super::setting::key_of`] spells them, apart by spaces. A `*` stands for any text. The first that fits counts.
type Rules = &'static [(Effect, &'static str)];

const PYTEST: Rules = &[
    (
        Lax,
        "collectonly co setuponly setupplan help version lf lastfailed snapshotupdate forceregen regenall snapshotwarnunused suppressnotestexitcode suppresstestsfailedexitcode",
    ),
    (Strict, "xfailstrict strictxfail strictmarkers strictconfig strict"),
    (Runs(">>> ", false), "doctestmodules"),
    (Checks("error"), "filterwarnings W"),
    (RETRIES, "reruns retries maxruns"),
    (Filter, "k m deselect"),
    (INCLUDES, "testpaths pythonfiles"),
    (EXCLUDES, "ignore ignoreglob norecursedirs collectignore collectignoreglob"),
    (Redirects, "c configfile"),
];
const PYTHON_LINTERS: Rules = &[
    (Lax, "exitzero isolated addnoqa fixonly"),
    (Selects, "select extendselect"),
    (Ignores, "ignore extendignore"),
    (Ceiling(f64::INFINITY), "maxcomplexity mccabe.maxcomplexity"),
    (Ceiling(88.0), "linelength maxlinelength"),
    (INCLUDES, "include"),
    (EXCLUDES, "exclude extendexclude"),
    (Redirects, "config"),
];
const MYPY: Rules = &[
    (Strict, "strict warnunreachable disallowanyexpr disallowanyexplicit disallowanyunimported disallowanydecorated"),
    (OnByDefault, "strictoptional warnnoreturn noimplicitoptional"),
    (PartOfStrict, "disallow* warn* checkuntypeddefs strictequality noimplicitreexport extrachecks"),
    (
        Lax,
        "ignoreerrors ignoremissingimports allowuntyped* allowincomplete* allowany* implicitoptional nostrict* nowarn* nocheck*",
    ),
    (Mode(&["skip", "silent", "normal", "error"], "normal"), "followimports"),
    (Waives, "disableerrorcode"),
    (Checks(""), "enableerrorcode"),
    (INCLUDES, "files"),
    (EXCLUDES_MATCHING, "exclude"),
    (Redirects, "configfile"),
];
const JEST: Rules = &[
    (Lax, "u updatesnapshot passwithnotests onlychanged o onlyfailures listtests showconfig"),
    (Strict, "ci errorondeprecated coverage collectcoverage"),
    (Bypass, "testresultsprocessor coveragethreshold"),
    (Measures, "collectcoveragefrom"),
    (OMITS_MATCHING, "coveragepathignorepatterns"),
    (Floor, "coveragethreshold.* testfailureexitcode"),
    (Filter, "t testnamepattern shard"),
    (INCLUDES, "testmatch roots"),
    (INCLUDES_MATCHING, "testregex testpathpattern testpathpatterns operands"),
    (EXCLUDES_MATCHING, "testpathignorepatterns modulepathignorepatterns"),
];
const VITEST: Rules = &[
    (Lax, "u update passwithnotests allowonly dangerouslyignoreunhandlederrors changed typecheck.ignoresourceerrors"),
    (
        Strict,
        "typecheck typecheck.enabled expect.requireassertions coverage coverage.enabled coverage.thresholds.100 coverage.thresholds.perfile",
    ),
    (OnByDefault, "coverage.all"),
    (Measures, "coverage.include"),
    (OMITS, "coverage.exclude"),
    (Floor, "coverage.thresholds.* coverage.lines coverage.branches coverage.functions coverage.statements"),
    (RETRIES, "retry"),
    (Filter, "t testnamepattern shard"),
    (INCLUDES, "include dir"),
    (INCLUDES_MATCHING, "operands"),
    (EXCLUDES, "exclude"),
];
const MOCHA: Rules = &[
    (Lax, "dryrun passonfailingtestsuite"),
    (Strict, "forbidonly forbidpending checkleaks failzero throwdeprecation"),
    (RETRIES, "retries"),
    (Filter, "g grep f fgrep"),
    (INCLUDES, "spec"),
    (EXCLUDES, "ignore exclude"),
];
const TSC: Rules = &[
    (
        PartOfStrict,
        "noimplicitany noimplicitthis strictnullchecks strictfunctiontypes strictbindcallapply strictpropertyinitialization strictbuiltiniteratorreturn useunknownincatchvariables alwaysstrict",
    ),
    (
        Strict,
        "strict checkjs nounused* noimplicitreturns noimplicitoverride nofallthroughcasesinswitch nouncheckedindexedaccess exactoptionalpropertytypes nopropertyaccessfromindexsignature noemitonerror",
    ),
    (Lax, "nocheck suppress* allowunreachablecode nostrictgenericchecks listfilesonly showconfig version"),
    (INCLUDES, "include files"),
    (EXCLUDES, "exclude"),
    (Redirects, "p project"),
];
const CARGO_TEST: Rules = &[
    (Runs("#[test]", true), "lib.test lib.harness"),
    (Runs("/// ```", true), "lib.doctest"),
    (OnByDefault, "test.debugassertions test.overflowchecks dev.debugassertions dev.overflowchecks"),
    (Lax, "norun list lib bins doc release ignored"),
    (Strict, "workspace all allfeatures includeignored"),
    (RETRIES, "retries retries.count ci.retries"),
    (Filter, "operands skip test E filterexpr defaultfilter"),
    (Floor, "failunder*"),
    (OMITS, "excludefiles"),
    (OMITS_MATCHING, "ignorefilenameregex"),
    (INCLUDES, "defaultmembers"),
    (Bypass, "alias.nextest env.instaupdate env.instaforcepass env.updateexpect"),
];
const CLIPPY: Rules = &[
    (Level, "lints.*.*"),
    (Strict, "alltargets allfeatures workspace all lints.workspace"),
    (Checks(""), "D deny F forbid disallowed*"),
    (Waives, "A allow"),
    (Ceiling(f64::INFINITY), "*threshold"),
    (Bypass, "caplints alias.clippy"),
];
const GOLANGCI: Rules = &[
    (Checks(""), "linters.enable enable E"),
    (Waives, "linters.disable disable D *rules.linters *rules.text issues.exclude"),
    (Lax, "linters.disableall issues.new new noconfig"),
    (Strict, "linters.enableall"),
    (OnByDefault, "run.tests tests"),
    (Mode(&["none", "fast", "standard", "all"], "standard"), "linters.default"),
    (Mode(&["0", "1"], "1"), "run.issuesexitcode issuesexitcode"),
    (EXCLUDES_MATCHING, "*skipdirs *skipfiles *excludedirs *excludefiles linters.exclusions.paths"),
];

fn rules(tool: Tool) -> Rules {
    match tool {
        Tool::Pytest => PYTEST,
        Tool::Unittest => &[(Filter, "k"), (INCLUDES, "s startdirectory p pattern")],
        Tool::Coverage => &[
            (Floor, "failunder"),
            (Strict, "branch"),
            (Lax, "reset"),
            (Measures, "source sourcepkgs sourcedirs include"),
            (OMITS, "omit"),
            (OmitsLines, "excludelines excludealso partialbranches partialalso"),
            (Redirects, "config rcfile"),
        ],
        Tool::Codecov => &[
            (Floor, "coverage.status.*.target"),
            (Ceiling(0.0), "coverage.status.*.threshold"),
            (Lax, "coverage.status.*.informational"),
            (
                OnByDefault,
                "coverage.status coverage.status.project coverage.status.patch coverage.status.*.default coverage.status.*.enabled",
            ),
            (OMITS, "ignore coverage.ignore"),
        ],
        Tool::Ruff | Tool::Flake8 => PYTHON_LINTERS,
        Tool::Pylint => &[
            (Lax, "exitzero errorsonly E"),
            (Floor, "failunder"),
            (Waives, "disable d"),
            (Checks(""), "enable"),
            (EXCLUDES, "ignore"),
            (EXCLUDES_MATCHING, "ignorepaths ignorepatterns"),
        ],
        Tool::Mypy => MYPY,
        Tool::Pyright => &[
            (Mode(&["off", "basic", "standard", "strict"], "standard"), "typecheckingmode"),
            (Level, "report*"),
            (INCLUDES, "include"),
            (EXCLUDES, "exclude ignore"),
        ],
        Tool::Node => &[
            (Lax, "testonly testupdatesnapshots"),
            (Floor, "testcoveragelines testcoveragebranches testcoveragefunctions"),
            (Strict, "experimentaltestcoverage"),
            (Measures, "testcoverageinclude"),
            (OMITS, "testcoverageexclude"),
            (Filter, "testnamepattern testskippattern testshard"),
        ],
        Tool::Jest => JEST,
        Tool::Vitest => VITEST,
        Tool::Mocha => MOCHA,
        Tool::Ava => &[
            (Lax, "u updatesnapshots"),
            (OnByDefault, "failwithoutassertions"),
            (Filter, "m match"),
            (INCLUDES, "files"),
        ],
        Tool::Bun => &[
            (Lax, "u updatesnapshots only passwithnotests"),
            (Floor, "coveragethreshold*"),
            (Strict, "coverage"),
            (OMITS, "coveragepathignorepatterns"),
            (RETRIES, "retry"),
            (Filter, "t testnamepattern"),
            (INCLUDES, "root"),
            (INCLUDES_MATCHING, "operands"),
        ],
        Tool::Nyc => &[
            (Strict, "checkcoverage 100 all perfile"),
            (Floor, "lines branches functions statements"),
            (Measures, "include n src"),
            (OMITS, "exclude x"),
        ],
        Tool::Eslint => &[
            (Level, "rules.*"),
            (Lax, "noeslintrc noconfiglookup"),
            (Ceiling(f64::INFINITY), "maxwarnings"),
            (Checks(""), "extends"),
            (EXCLUDES, "ignores ignorepatterns ignorepattern"),
            (Redirects, "c config"),
        ],
        Tool::Biome => &[
            (OnByDefault, "enabled rules.recommended"),
            (Level, "rules.*.*"),
            (Strict, "erroronwarnings"),
            (INCLUDES, "files.include files.includes"),
            (EXCLUDES, "files.ignore ignore"),
        ],
        Tool::Tsc => TSC,
        Tool::Npm => &[(Mode(&["true", "/bin/true", "/usr/bin/true", "echo", "/bin/echo", "sh"], "sh"), "scriptshell")],
        Tool::CargoTest => CARGO_TEST,
        Tool::Clippy => CLIPPY,
        Tool::GoTest => &[
            (Lax, "short c n update"),
            (Strict, "race"),
            (Mode(&["off", "on"], "on"), "vet"),
            (Mode(&["0", "1"], "1"), "count"),
            (Filter, "run skip list"),
            (Bypass, "exec"),
        ],
        Tool::GoVet => &[
            (OnByDefault, "assign atomic bools composites copylocks printf shift structtag unreachable unusedresult"),
            (Lax, "n json"),
            (Bypass, "vettool"),
        ],
        Tool::Golangci => GOLANGCI,
        Tool::Pester => &[
            (Strict, "ci enableexit run.exit run.throw"),
            (Lax, "run.skiprun"),
            (Floor, "codecoverage.coveragepercenttarget"),
            (Filter, "*tag *tagfilter *fullname*"),
            (INCLUDES, "path run.path"),
            (EXCLUDES, "excludepath run.excludepath"),
        ],
        Tool::ScriptAnalyzer => {
            &[(Strict, "enableexit"), (Checks(""), "includerules severity"), (Waives, "excluderules excluderule")]
        }
        Tool::Linter => &[
            (Lax, "exitzero warnonly"),
            (Strict, "strict"),
            (Ceiling(f64::INFINITY), "max* *limit *length"),
            (Floor, "min*"),
            (Level, "rules.*"),
            (Checks(""), "rules select enable forbid* banned*"),
            (Waives, "disable* ignore* allow* skip*"),
            (INCLUDES, "include files paths"),
            (EXCLUDES, "exclude*"),
        ],
        Tool::Proofrun => &[(Waives, "flaky")],
    }
}

/// What holds of every tool, unless it has a rule of its own.
const COMMON: Rules =
    &[(Lax, "optimize updatesnapshots nocov nocoverage nocheckcoverage"), (Strict, MEASURES), (INCLUDES, OPERANDS)];

pub(super) fn effect(tool: Tool, key: &str) -> Option<Effect> {
    let fits = |pattern: &str| {
        let mut pieces = pattern.split('*');
        let start = pieces.next().and_then(|start| key.strip_prefix(start));
        let rest = pieces.fold(start, |rest, piece| rest?.split_once(piece).map(|(_, rest)| rest));
        rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with('*'))
    };
    rules(tool).iter().chain(COMMON).find(|(_, keys)| keys.split(' ').any(fits)).map(|(effect, _)| *effect)
}

impl Effect {
    pub(super) fn is_switch(self) -> bool {
        matches!(self, Strict | PartOfStrict | OnByDefault | Runs(..) | Lax)
    }
}
