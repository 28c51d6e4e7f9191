//! The tools of JavaScript and TypeScript: Node and bun, with npm, pnpm and Yarn.

use std::path::{Path, PathBuf};

use super::{JAVASCRIPT, bun, detect, node};
use crate::ecosystem::*;
use crate::typescript::{TSX, TYPESCRIPT};

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "node",
        settings: include_str!("settings.toml"),
        languages: vec![&JAVASCRIPT, &TYPESCRIPT, &TSX],
        projects: Projects {
            manifests: &["package.json"],
            lock_files: detect::LOCK_FILES,
            keys: &[
                ManifestKeys {
                    file: "package.json",
                    shipped: &[
                        "/dependencies", "/peerDependencies", "/optionalDependencies", "/main", "/exports", "/imports",
                        "/bin",
                    ],
                    installed: &["/devDependencies", "/overrides", "/resolutions", "/workspaces", "/pnpm"],
                    ignored: &[],
                    scripts: &[
                        "/scripts/pnpm:devPreinstall", "/scripts/preinstall", "/scripts/install", "/scripts/postinstall",
                        "/scripts/prepublish", "/scripts/preprepare", "/scripts/prepare", "/scripts/postprepare",
                        "/scripts/dependencies",
                    ],
                },
                ManifestKeys {
                    file: "package-lock.json",
                    shipped: &[],
                    installed: &[""],
                    ignored: &["/version", "/packages//version"],
                    scripts: &[],
                },
            ],
            programs: &["npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "node_modules", "jest", "vitest", "mocha"],
            foreign_folders: &["node_modules"],
            installer: &["(npm|pnpm|bun) (ci|install|i)", "yarn install"],
            commands: Some(detect::commands),
            covers: Some(detect::covers),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners {
            all: Some(|| vec![Box::new(bun::Bun), Box::new(node::JavaScript)]),
            isolating: &["node --test", "jest", "vitest", "ava"],
            program_folders: &["node_modules/.bin"],
            ..Runners::default()
        },
        output: Output {
            missing_name: &[
                "Cannot find (module|package|name)|MODULE_NOT_FOUND|does not provide an export|Named export .* not found",
                "Export named .* not found|Failed to (resolve import|load url)|is not (defined|a function|a constructor)",
                r"Class extends value undefined|ERR_PACKAGE_PATH_NOT_EXPORTED|TS(2304|2305|2307|2339|2353|2551|2554|2614|2724)\b",
            ],
            syntax_error: &[
                r"Parse failure|Transform failed|invalid JS syntax|Unexpected (token|end of)|TS1\d{3}\b",
                "^(error: )?(Unexpected|Unterminated|Expected .* but found) ",
            ],
            compiler_rules: &[r"^TS\d+$"],
            findings: &[r"^\[warn\] (?<file>\S+?\.\w+)$"],
            noise: &[r"at .*\bnode:internal/"],
            varying: &[(r"\(node:\d+\)", "node")],
            ..Output::default()
        },
        paths: Paths {
            other_code: &["vue", "svelte", "astro", "coffee"],
            is_test: Some(|stem, _| {
                let patterns = ["test", "tests", "test-*", "*.test", "*.spec", "*-test", "*_test", "*_spec", "*.test-d", "*.tst"];
                patterns.iter().any(|pattern| matches(pattern, stem))
            }),
            runs_whole_folders: true,
            never_tests: &["*.d.ts"],
            setup: &["jest.setup.*", "vitest.setup.*", "setupTests.*", "setup-tests.*", "mocha.setup.*"],
            settings: &[
                "package.json", "bunfig.toml", "biome.json", "biome.jsonc", "mocha.opts", ".eslintignore", ".npmrc",
                ".taprc", "jest.config.*", "vitest.config.*", "vitest.workspace.*", "vite.config.*", "ava.config.*",
                "node.config.*", "eslint.config.*", ".mocharc.*", ".eslintrc*", ".nycrc*", "nyc.config.*", ".c8rc*",
                "tsconfig*.json", "jsconfig*.json",
            ],
            housekeeping: &[".npmignore*", ".prettier*"],
            litter: &[".eslintcache"],
            ..Paths::default()
        },
        builds: Builds {
            runtime: Some("node"),
            written_in_packages: &[".vite", ".vite-temp", ".vitest"],
            package_groups: &["@*", ".bin"],
            ..Builds::default()
        },
        packages: Packages {
            variables: &[
                "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "NVM_DIR", "VOLTA_HOME", "FNM_DIR", "BUN_INSTALL",
                "NODENV_ROOT", "NODENV_VERSION", "PLAYWRIGHT_BROWSERS_PATH", "NPM_CONFIG_CAFILE", "NPM_CONFIG_REGISTRY",
                "NPM_CONFIG_USERCONFIG", "PNPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
                "BUN_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "COREPACK_INTEGRITY_KEYS", "COREPACK_ENABLE_*",
            ],
            version_files: &[".node-version", ".nvmrc"],
            folders: &["node_modules"],
            settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".config/pnpm/config.yaml"],
            named_settings: &[
                ("npm_config_userconfig", ".config/named/npmrc"), ("NPM_CONFIG_USERCONFIG", ".config/named/npmrc"),
            ],
            installed_settings: &["etc/npmrc"],
            project_settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml"],
            file_words: &["yarnpath"],
            registry_probes: &[
                RegistryProbe {
                    signs: &["package.json", "npm", "pnpm", "yarn", "bun"],
                    script: &[
                        "echo {} >package.json",
                        "if command -v npm; then npm pack --fetch-retries 0 ms; else bun add --ignore-scripts ms; fi >/dev/null",
                    ],
                    order: 4,
                },
                RegistryProbe { signs: &["pnpm"], script: &["pnpm config get registry"], order: 4 },
                RegistryProbe {
                    signs: &["yarn"],
                    script: &["yarn config get registry; yarn config get npmRegistryServer"],
                    order: 4,
                },
            ],
            proxy_variables: &[
                ("npm_config_proxy", PROXY), ("npm_config_https_proxy", PROXY), ("YARN_HTTP_PROXY", PROXY),
                ("YARN_HTTPS_PROXY", PROXY), ("NODE_USE_ENV_PROXY", "1"),
            ],
            ..Packages::default()
        },
        logins: Logins {
            files: &["package.json*"],
            programs: &["npm", "npx", "pnpm", "yarn", "bun", "corepack"],
            prefixes: &["NPM_", "PNPM_", "YARN_", "BUN_", "COREPACK_"],
            variables: &["YARN_NPM_AUTH_*"],
            project_files: &[".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"],
            by_host: true,
            ..Logins::default()
        },
        caches: Caches {
            // pnpm installs into `PNPM_HOME` the release of itself that `packageManager` names.
            places: &[
                ("npm_config_cache", "npm"), ("pnpm_config_store_dir", "pnpm"), ("PNPM_HOME", "pnpm-home"),
                ("YARN_GLOBAL_FOLDER", "yarn"), ("BUN_INSTALL_CACHE_DIR", "bun"), ("COREPACK_HOME", "corepack"),
            ],
            variables: Some(pnpm_store),
            reusable: &[
                "bun", "corepack", "npm", "pnpm", "pnpm-home/.tools", "xdg/Cypress", "xdg/ms-playwright", "xdg/node-gyp",
                "xdg/yarn", "yarn/cache",
            ],
            installed_tools: Some(installed_tools),
            ..Caches::default()
        },
    }
}

/// Left to itself, pnpm puts its store in the worktree. Up to version 10 it reads only npm's variables, and npm warns
/// about this one, so projects that use npm go without.
fn pnpm_store(caches: &Path, project: &Path) -> Variables {
    if project.ancestors().any(|above| above.join("package-lock.json").exists()) {
        return Vec::new();
    }
    vec![("npm_config_store_dir", caches.join("pnpm").display().to_string())]
}

fn installed_tools() -> Vec<(Option<PathBuf>, &'static str)> {
    let (data, cache) = (user_folder("XDG_DATA_HOME", ".local/share"), user_folder("XDG_CACHE_HOME", ".cache"));
    let inside = |folder: &Option<PathBuf>, name| folder.as_ref().map(|folder| folder.join(name));
    let corepack = path_in("COREPACK_HOME").or(inside(&cache, "node/corepack"));
    let pnpm = path_in("PNPM_HOME").or(inside(&data, "pnpm"));
    vec![
        (inside(&corepack, "v1"), "corepack/v1"),
        (inside(&pnpm, ".tools"), "pnpm-home/.tools"),
        (inside(&cache, "ms-playwright"), "xdg/ms-playwright"),
        (inside(&cache, "Cypress"), "xdg/Cypress"),
    ]
}
