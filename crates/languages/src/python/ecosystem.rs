//! Python's tools: pytest and unittest, and pip, uv, Poetry, PDM and conda.

use super::{PYTHON, detect, environment, runner};
use crate::ecosystem::*;

const SIGNS: Words = &["pyproject.toml", "requirements", "setup.py", "Pipfile", "pip", "uv", "poetry"];
/// Writes `probe.txt`, which wants one package from the indexes that the project's requirements name.
const REQUIREMENTS: &str = "unset PIP_FIND_LINKS UV_FIND_LINKS
    (cat requirements*.txt | grep -E '^(-i|--(extra-)?index-url|--trusted-host)'; echo six) >probe.txt";

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "python",
        settings: include_str!("settings.toml"),
        languages: vec![&PYTHON],
        projects: Projects {
            read_settings: None,
            manifests: &["pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt"],
            dependency_lists: &["requirements/*.txt"],
            lock_files: &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml"],
            keys: &[ManifestKeys {
                file: "pyproject.toml",
                shipped: &["/project/dependencies", "/project/scripts", "/tool/poetry/dependencies"],
                installed: &[
                    "/build-system", "/dependency-groups", "/project/optional-dependencies", "/project/entry-points",
                    "/project/requires-python", "/tool/uv", "/tool/pdm", "/tool/poetry/group",
                    "/tool/poetry/dev-dependencies",
                ],
                ignored: &[],
                scripts: &[],
            }],
            programs: &["python", "python3", "pytest", "unittest", "uv", "poetry", "tox", "venv"],
            foreign_folders: &["site-packages", "venv"],
            installer: &[
                "(poetry|pdm) (install|sync)",
                "uv (sync|venv|pip install|pip sync)",
                r"(\S*/)?(python3? -m (pip install|venv)|pip3? install)",
            ],
            commands: Some(detect::commands),
            with_other_prepare: Some(detect::with_other_prepare),
            covers: Some(detect::covers),
            outputs: Some(detect::outputs),
        },
        runners: Runners {
            all: Some(|| vec![Box::new(runner::Python)]),
            naming: Naming::Cases,
            program_folders: &[".venv/bin"],
            search_paths: Some(environment::search_paths),
            junit_modules: &["py"],
            junit_unique_suites: &["pytest"],
            ..Runners::default()
        },
        output: Output {
            missing_name: &[
                "ModuleNotFoundError|No module named|cannot import name|NameError|has no attribute",
                r"unexpected keyword argument|takes (no|(from )?\d+( to \d+)? positional) arguments?",
            ],
            syntax_error: &["IndentationError|TabError"],
            missing_runner: &["No module named"],
            findings: &[r"^(?:Would reformat:?|would reformat) (?<file>\S+?\.\w+)$"],
            noise: &["(Collecting|Requirement already satisfied:) "],
            ..Output::default()
        },
        paths: Paths {
            // unittest's pattern is `test*.py`, which outside a test folder would take a shipped `testing.py` too.
            is_test: Some(|stem, in_suite| {
                ["test_*", "*_test", "*_tests", "test", "tests"].iter().any(|pattern| matches(pattern, stem))
                    || in_suite && stem.starts_with("test")
            }),
            setup: &["conftest.py"],
            hooks: &["conftest.py", "__init__.py"],
            markers: &["__init__.py"],
            settings: &[
                "pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg",
                "noxfile.py", "mypy.ini", ".mypy.ini", "pyrightconfig.json", "ruff.toml", ".ruff.toml", ".flake8",
                ".pylintrc", "pylintrc", ".coveragerc", ".coveragerc.toml",
            ],
            housekeeping: &["requirements*", "constraints*", "*.pyc", "*py.typed"],
            litter: detect::LITTER,
            executed: &["*.pth"],
            ..Paths::default()
        },
        builds: Builds {
            runtime: Some("python3"),
            selectors: &["PYENV_VERSION", "VIRTUAL_ENV"],
            behind: Some(environment::installed_packages),
            // pytest does not correct the paths in the bytecode that it rewrites.
            bytecode: Some(Bytecode {
                folder: "__pycache__",
                extension: "pyc",
                source: "py",
                immovable: "*-pytest-*.pyc",
                // The lowest flag says that it goes by a hash, which it need not check, and not by its source's time.
                is_unchecked: |bytes| bytes.len() >= 16 && bytes[4] & 1 == 1,
            }),
            run_by_installers: &["*.py"],
            // `uv run` may build the project again, and would first ask the index about what it has already.
            offline: &[("UV_OFFLINE", "1")],
            borrowing: Some(environment::borrowing),
            ..Builds::default()
        },
        packages: Packages {
            variables: &[
                "REQUESTS_CA_BUNDLE", "PYENV_ROOT", "PYENV_VERSION", "PIP_CERT", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL",
                "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_TRUSTED_HOST", "PIP_CONFIG_FILE", "PIP_DEFAULT_TIMEOUT",
                "PIP_DISABLE_PIP_VERSION_CHECK", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_PYTHON", "UV_PYTHON_DOWNLOADS",
                "UV_PYTHON_PREFERENCE", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
                "UV_INDEX_STRATEGY", "UV_FIND_LINKS", "UV_INSECURE_HOST", "UV_CONFIG_FILE", "UV_HTTP_TIMEOUT",
                "UV_PYTHON_INSTALL_MIRROR",
            ],
            // Where `pip install --user` puts packages.
            toolchain_folders: &[".local/lib", "Library/Python"],
            version_files: &[".python-version"],
            environment: Some(Environment { mark: "pyvenv.cfg", interpreter: Some(("bin/python", "py")) }),
            settings: &[
                ".pip/pip.conf", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf", ".config/uv/uv.toml",
                ".config/pypoetry/config.toml", ".config/pypoetry/auth.toml", ".config/pdm/config.toml",
            ],
            named_settings: &[("PIP_CONFIG_FILE", ".config/named/pip.conf"), ("UV_CONFIG_FILE", ".config/named/uv.toml")],
            installed_settings: &["pip.conf"],
            project_settings: &["uv.toml", "pyproject.toml", "Pipfile", ".python-version"],
            probe_inputs: &["requirements*"],
            file_words: &["python", "constraint"],
            registry_words: &["find-links", "find_links"],
            registry_probes: &[
                RegistryProbe {
                    signs: SIGNS,
                    script: &[
                        REQUIREMENTS,
                        "command -v uv || exit 0",
                        "uv pip install --no-deps --only-binary :all: --target uv -r probe.txt >/dev/null",
                    ],
                    order: 2,
                },
                RegistryProbe {
                    signs: SIGNS,
                    script: &[
                        REQUIREMENTS,
                        "python=python3; $python -c 'import pip' || { $python -m venv venv; python=venv/bin/python; }",
                        "$python -m pip download --no-deps --only-binary :all: --retries 1 -r probe.txt >/dev/null",
                    ],
                    order: 5,
                },
            ],
            archives: &[".whl"],
            proxy_variables: &[("PIP_PROXY", PROXY)],
            ..Packages::default()
        },
        logins: Logins {
            files: &["pyproject.toml*", "requirements*", "setup.py*", "Pipfile*"],
            programs: &["pip", "pipx", "uv", "uvx", "poetry", "pdm", "tox"],
            prefixes: &["PIP_", "UV_", "POETRY_"],
            variables: &["UV_INDEX_*_USERNAME", "UV_INDEX_*_PASSWORD", "POETRY_HTTP_BASIC_*"],
            publishing_variables: &["POETRY_HTTP_BASIC_PYPI_*"],
            publishing_keys: &["pypi-token", "http-basic.pypi", "http-basic.testpypi", "repository"],
            whole_files: &[".config/pypoetry/auth.toml"],
            ..Logins::default()
        },
        caches: Caches {
            places: &[
                ("PIP_CACHE_DIR", "pip"), ("UV_CACHE_DIR", "uv"), ("UV_TOOL_DIR", "uv-tools"),
                ("UV_PYTHON_INSTALL_DIR", "uv-python"), ("POETRY_CACHE_DIR", "poetry"),
            ],
            // A hard link would let a write to an installed package change the cache too.
            variables: Some(|_, _| vec![("UV_LINK_MODE", "copy".into())]),
            reusable: &["pip", "poetry/artifacts", "poetry/cache", "uv", "uv-python"],
            installed_tools: Some(|| {
                let usual = || Some(user_folder("XDG_DATA_HOME", ".local/share")?.join("uv/python"));
                vec![(path_in("UV_PYTHON_INSTALL_DIR").or_else(usual), "uv-python")]
            }),
            ..Caches::default()
        },
    }
}

/// conda has registries and logins of its own.
pub(crate) fn conda() -> Ecosystem {
    Ecosystem {
        name: "conda",
        packages: Packages {
            variables: &["CONDA_PREFIX"],
            environment: Some(Environment { mark: "conda-meta", interpreter: None }),
            settings: &[".condarc"],
            installed_settings: &[".condarc"],
            ..Packages::default()
        },
        logins: Logins {
            files: &["environment.y*", "conda-lock*"],
            programs: &["conda", "mamba", "micromamba"],
            prefixes: &["CONDA_"],
            whole_files: &[".condarc"],
            ..Logins::default()
        },
        ..Ecosystem::default()
    }
}
