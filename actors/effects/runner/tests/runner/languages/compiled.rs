//! C under Make and CMake, and as an extension: what runs is built from the source as it is now.

use super::python::bare;
use crate::*;

const RIGHT: &str = "int one(void) { return 1; }\n";
const WRONG: &str = "int one(void) { return 2; }\n";
const MAIN: &str = "int one(void);\nint main(void) { return one() != 1; }\n";

#[test]
fn make_runs_a_target_that_a_folder_shadows_and_rebuilds_a_change_that_kept_its_time() {
    if lacks("make --version") || lacks("cc --version") {
        return;
    }
    let makefile = "test: run\n\t./run\nrun: one.c test/main.c\n\t$(CC) -o $@ $^\n";
    let folder = Folder::with(&[("Makefile", makefile), ("one.c", RIGHT), ("test/main.c", MAIN)]);
    assert!(folder.by_hand("git init") && folder.by_hand("git add ."));
    let ran = folder.run(Step::Detected);
    assert_eq!((ran.exit, ran.is_exit_only), (Exit::Code(0), true));
    folder.write("test/newer-than-run", "");
    assert_eq!(folder.run(Step::Detected).output, "./run\n");
    folder.replace_unseen("one.c", RIGHT, WRONG);
    assert_eq!(folder.run(Step::Detected).exit, Exit::Code(2));
}

#[test]
fn make_rebuilds_for_a_header_that_it_was_not_told_of_and_further_down_too() {
    if lacks("make --version") || lacks("cc --version") {
        return;
    }
    let folder = Folder::with(&[
        ("Makefile", "test:\n\t$(MAKE) -C test\n"),
        ("test/Makefile", "run: test\n\t./test\ntest: test.o\n"),
        ("test/test.c", "#include \"../one.h\"\nint main(void) { return one() != 1; }\n"),
        ("one.h", RIGHT),
    ]);
    assert!(folder.by_hand("git init") && folder.by_hand("git add ."));
    assert_eq!(folder.run(Step::Detected).exit, Exit::Code(0));
    folder.write("one.h", WRONG);
    assert_eq!(folder.run(Step::Detected).exit, Exit::Code(2));
}

#[test]
fn make_does_not_trust_a_program_that_a_copy_borrowed() {
    if lacks("make --version") || lacks("cc --version") {
        return;
    }
    let lenient = "check: run\n\t./run\nrun: one.c main.c\n\t$(CC) -DVALUE=1 -o $@ $^\n";
    let files = |makefile, one| [("Makefile", makefile), ("one.c", one), ("main.c", MAIN)];
    let (source, strict) = ("int one(void) { return VALUE; }\n", lenient.replace("=1", "=2"));
    let mut folder = Folder::with(&files(lenient, source));
    assert!(folder.by_hand("make run"));
    for changed in [files(lenient, WRONG), files(&strict, source)] {
        let copy = folder.copy(Purpose::Proof, &changed);
        assert!(folder.by_hand(&format!("cp run '{}'", copy.display())));
        assert_eq!(folder.run(Step::Detected).exit, Exit::Code(2));
    }
}

#[test]
fn cmake_builds_outside_the_folder_with_its_tests_switched_on() {
    if lacks("cmake --version") || lacks("cc --version") {
        return;
    }
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\noption(P_BUILD_TESTS \"\" OFF)
        if(P_BUILD_TESTS)\nenable_testing()\nadd_executable(t main.c one.c)\nadd_test(one t)
        add_test(other true)\nendif()
        option(SKIP_TESTS \"\" OFF)\noption(P_NETWORK_TESTS \"\" OFF)
        if(SKIP_TESTS OR P_NETWORK_TESTS)\nadd_test(unasked false)\nendif()\n";
    let files = |one| [("CMakeLists.txt", lists), ("one.c", one), ("main.c", MAIN)];
    let mut folder = Folder::with(&files(RIGHT));
    assert_eq!(folder.ids(Step::Detected), ["+ one", "+ other"]);
    assert_eq!(ids(folder.run_only(Step::Detected, only(&["one"], &["one"]))), ["+ one"]);
    assert_eq!(fs::read_dir(&folder.root).unwrap().count(), 3);
    folder.replace_unseen("one.c", RIGHT, WRONG);
    assert_eq!(folder.ids(Step::Detected), ["- one", "+ other"]);
    for (source, expected) in [(RIGHT, "+ one"), (WRONG, "- one"), ("prose", "! (build)")] {
        folder.copy(Purpose::Proof, &files(source));
        assert_eq!(folder.ids(Step::Detected)[0], expected);
    }
}

fn extension(value: u8) -> String {
    format!(
        "#include <Python.h>
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, \"_fast\"}};
        PyMODINIT_FUNC PyInit__fast(void) {{
            PyObject *module = PyModule_Create(&definition);
            PyModule_AddIntConstant(module, \"VALUE\", {value});
            return module;
        }}"
    )
}

#[test]
fn an_extension_is_rebuilt_when_its_source_changes_and_is_not_run_without_a_compiler() {
    let setup = "from setuptools import *\nsetup(name='fast', ext_modules=[Extension('_fast', ['_fast.c'])])";
    let tests = "import _fast\ndef test_a(): assert _fast.VALUE == 1";
    let sources = [extension(1), extension(2)];
    let files = |value: usize| [("setup.py", setup), ("test_a.py", tests), ("_fast.c", &*sources[value - 1])];
    let Some(mut folder) = with_tools(".venv", &files(1)) else { return };
    assert!(folder.by_hand("env .venv/bin/python setup.py build_ext --inplace"));
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::test_a"]);
    folder.copy(Purpose::Candidate, &files(2));
    assert_eq!(folder.ids(Step::Detected), ["- test_a.py::test_a"]);

    folder.copy = None;
    folder.replace_unseen("_fast.c", "1);", "2);");
    assert_eq!(folder.ids(Step::Detected), ["- test_a.py::test_a"]);
    folder.write("_fast.c", "prose");
    assert_eq!(folder.ids(Step::Detected), ["! (build)"]);
    folder.write("setup.py", &format!("import os\nos.environ['CC'] = 'absent-cc'\n{setup}"));
    assert!(
        folder.excuse(Step::Detected).contains("there is no compiler. Install one, as with `apt install")
    );
}

#[test]
fn an_environment_without_pip_or_setuptools_borrows_setuptools_through_uv_and_stays_as_it_is() {
    let setup = "from setuptools import *\nsetup(name='fast', ext_modules=[Extension('_fast', ['_fast.c'])])";
    let tests =
        "import _fast, unittest\nclass A(unittest.TestCase):\n  def test_a(self): assert _fast.VALUE == 2";
    let Some(tools) = with_tools(".venv", &[]).filter(|_| !lacks("uv --version")) else { return };
    let settings = "no-index = true\nno-cache = true\nfind-links = ['wheels']";
    let folder =
        bare(&[("setup.py", setup), ("test_a.py", tests), ("_fast.c", &extension(1)), ("uv.toml", settings)]);
    let tools = tools.root.join(".venv").canonicalize().unwrap().display().to_string();
    assert!(folder.by_hand(&format!("{tools}/bin/python setup.py build_ext --inplace")));
    folder.write("_fast.c", &extension(2));
    fs::create_dir(folder.root.join("wheels")).unwrap();
    assert!(folder.excuse(Step::Detected).contains("Run `uv pip install setuptools`"));

    let pack = format!(
        "cd {tools}/lib/*/site-packages; name=$(basename setuptools-*.dist-info .dist-info)
        python3 -m zipfile -c \"$OLDPWD/wheels/$name-py3-none-any.whl\" setuptools* _distutils_hack"
    );
    assert!(folder.by_hand(&format!("sh -ec '{pack}'")));
    // The environment's own uv comes first on the path, and finds nothing.
    std::os::unix::fs::symlink("/bin/false", folder.root.join(".venv/bin/uv")).unwrap();
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
    assert!(!folder.by_hand("env .venv/bin/python -c 'import setuptools'"));
}

#[test]
fn an_extension_that_is_installed_apart_from_its_source_is_not_trusted_either() {
    let project = "[project]\nname = 'Fast'\nversion = '1'
        [tool.setuptools]\npy-modules = []\next-modules = [{name = '_fast', sources = ['_fast.c']}]";
    let tests = "import _fast\ndef test_a(): assert _fast.VALUE == 1";
    let Some(tools) = with_tools(".venv", &[]) else { return };
    let folder = bare(&[("pyproject.toml", project), ("test_a.py", tests), ("_fast.c", &extension(1))]);
    let library = |folder: &Folder| {
        fs::read_dir(folder.root.join(".venv/lib"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
            .join("site-packages")
    };
    fs::write(library(&folder).join("tools.pth"), library(&tools).to_str().unwrap()).unwrap();
    assert!(folder.by_hand("env .venv/bin/python -m pip install --no-index --no-build-isolation ."));
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::test_a"]);
    folder.write("_fast.c", &extension(2));
    assert_eq!(folder.ids(Step::Detected), ["- test_a.py::test_a"]);
}

/// How each check ends after `source` has been given this text.
fn exits_after(folder: &Folder, source: &str, text: &str) -> Vec<Exit> {
    folder.write(source, text);
    let (runner, cancel) = (folder.runner(), Cancel::default());
    let plan = runner.plan(&[Step::Detected], &[source.to_owned()], Options::default(), &cancel).unwrap();
    let ran = plan.checks.iter().map(|check| runner.run(check, &cancel));
    ran.inspect(|ran| println!("{}", ran.output)).map(|ran| ran.exit).collect()
}

#[test]
fn a_ruby_extension_is_rebuilt_when_its_source_changes() {
    if lacks("ruby -rrake -rrake/extensiontask -rmkmf -e0") {
        return;
    }
    // rake-compiler cannot build where the path has a space.
    let folder = Folder::with(&[]);
    let folder = Folder { root: folder.root.with_file_name("plain"), ..folder };
    folder.write("Rakefile", "require 'rake/extensiontask'\nRake::ExtensionTask.new('fast')");
    folder.write("ext/fast/extconf.rb", "require 'mkmf'\ncreate_makefile('fast')");
    folder.write("spec/a_spec.rb", "require 'fast'\ndescribe('A') { it('a') { expect(ONE).to eq 1 } }");
    for value in [1, 2] {
        let source = format!(
            "#include <ruby.h>\nvoid Init_fast(void) {{ rb_define_global_const(\"ONE\", INT2FIX({value})); }}"
        );
        assert_eq!(exits_after(&folder, "ext/fast/fast.c", &source), [Exit::Code(0), Exit::Code(value - 1)]);
    }
}

#[test]
fn a_node_addon_is_rebuilt_when_its_source_changes() {
    if lacks("test -f /usr/include/node/node_api.h") || ran_again_with(&[("npm_config_nodedir", "/usr")]) {
        return;
    }
    let folder = super::javascript::scripted(
        "node -e \"process.exit(require('./build/Release/fast') - 1)\"",
        &[("binding.gyp", "{'targets': [{'target_name': 'fast', 'sources': ['fast.c']}]}")],
    );
    for value in [1, 2] {
        let source = format!(
            "#include <node_api.h>\nNAPI_MODULE_INIT() {{ napi_value one; napi_create_int32(env, {value}, &one); return one; }}"
        );
        assert_eq!(exits_after(&folder, "fast.c", &source), [Exit::Code(0), Exit::Code(value - 1)]);
    }
}
