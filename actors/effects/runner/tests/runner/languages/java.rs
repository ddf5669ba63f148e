//! Maven and Gradle build offline, from Debian's libraries. For what needs a plugin, a wrapper replays their output.

use crate::*;

const REPORT: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="app.CalcTest" time="0.03" tests="4" errors="0" skipped="1" failures="1">
  <properties><property name="java.version" value="17"/></properties>
  <testcase name="adds" classname="app.CalcTest" time="0.01">
    <system-out><![CDATA[<testcase name="invented"/>]]></system-out>
  </testcase>
  <testcase name="compares[1 &lt; 2]" classname="app.CalcTest" time="0"/>
  <testcase name="divides" classname="app.CalcTest" time="0.01">
    <failure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError">trace</failure>
  </testcase>
  <testcase name="later" classname="app.CalcTest" time="0"><skipped/></testcase>
</testsuite>"#;

fn maven(script: &str) -> Folder {
    let folder = Folder::with(&[("pom.xml", ""), ("report", REPORT)]);
    folder.write_program("mvnw", script);
    folder
}

#[test]
fn only_the_reports_that_this_run_wrote_are_counted() {
    let folder = maven("cp -p report core/target/surefire-reports/TEST-app.CalcTest.xml");
    folder.write("core/target/surefire-reports/TEST-app.GoneTest.xml", &REPORT.replace("Calc", "Gone"));
    let expected = [
        "+ core/app.CalcTest::adds",
        "+ core/app.CalcTest::compares[1 < 2]",
        "- core/app.CalcTest::divides",
        "? core/app.CalcTest::later",
    ];
    assert_eq!(folder.ids(Step::Detected), expected);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 2, 1, 1));
    folder.write_program("mvnw", "true");
    assert_eq!(folder.outcome(Step::Detected), (Exit::Code(0), None));
}

#[test]
fn without_reports_mavens_summary_counts_and_the_lines_for_each_class_do_not() {
    let folder = maven(
        "echo '[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1, Time elapsed: 0.03 s <<< FAILURE! - in A'
        echo '[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1'; exit 1",
    );
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 2, 1));
}

#[test]
fn a_failed_compilation_or_a_broken_report_is_unloadable() {
    assert_eq!(maven("echo '[ERROR] COMPILATION ERROR : '; exit 1").ids(Step::Detected), ["! (build)"]);
    let folder =
        maven("mkdir -p target/surefire-reports; head -3 report > target/surefire-reports/TEST-A.xml");
    assert_eq!(folder.ids(Step::Detected), ["! target/surefire-reports/TEST-A.xml"]);
}

#[test]
fn gradle_is_told_to_remember_nothing() {
    let folder = Folder::with(&[("build.gradle", ""), ("report", REPORT)]);
    let script =
        "echo \"$*\"; mkdir -p build/test-results/test; cp report build/test-results/test/TEST-A.xml";
    folder.write_program("gradlew", script);
    assert_eq!(folder.planned(Step::Detected), "./gradlew test -q");
    assert!(folder.run(Step::Detected).output.starts_with("test -q --rerun-tasks --no-build-cache"));
    assert_eq!(folder.outcome(Step::Detected), counted(0, 2, 1, 1));
}

#[test]
fn a_test_that_gradle_retried_has_passed_only_if_the_build_says_so() {
    let retried = r#"<testsuite name="A">
        <testcase name="a()" classname="A"><failure/></testcase><testcase name="a()" classname="A"/>
    </testsuite>"#;
    let folder = Folder::with(&[("build.gradle", ""), ("report", retried)]);
    for (code, expected) in [(0, counted(0, 1, 0, 0)), (1, counted(1, 1, 1, 0))] {
        let report = "mkdir -p build/test-results/test; cp report build/test-results/test/TEST-A.xml";
        folder
            .write_program("gradlew", &format!("echo '2 tests completed, 1 failed'; {report}; exit {code}"));
        assert_eq!(folder.outcome(Step::Detected), expected);
    }
}

const JUNIT: &str = "test -f /usr/share/java/junit4.jar";
const TEST_FOLDER: &str = "src/test/java/app";

fn with_classes(files: Files<'_>) -> Folder {
    let folder = Folder::with(files).confined();
    for (name, body) in [("ATest", ""), ("SlowTest", "throw new Error();")] {
        let class =
            format!("package app; public class {name} {{ @org.junit.Test public void a() {{ {body} }} }}");
        folder.write(&format!("{TEST_FOLDER}/{name}.java"), &class);
    }
    folder
}

#[test]
fn maven_selects_a_class_unless_that_would_override_what_the_pom_excludes() {
    if lacks("mvn --version") || lacks(JUNIT) {
        return;
    }
    let repository = "/usr/share/maven-repo";
    let plugin = |name: &str, settings: &str| {
        let versions =
            fs::read_dir(format!("{repository}/org/apache/maven/plugins/maven-{name}-plugin")).unwrap();
        let version = versions.map(|entry| entry.unwrap().file_name()).min().unwrap().into_string().unwrap();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version>
            <configuration>{settings}</configuration></plugin>"
        )
    };
    let pom = |surefire| {
        format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
            <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
            </dependency></dependencies><build><plugins>{}{}{}</plugins></build></project>",
            plugin("resources", ""),
            plugin("compiler", "<release>8</release>"),
            plugin("surefire", surefire),
        )
    };
    let offline = format!("--offline\n-Dmaven.repo.local={repository}");
    let folder = with_classes(&[("pom.xml", &pom("")), (".mvn/maven.config", &offline)]);
    let slow = || only(&[], &[&format!("{TEST_FOLDER}/SlowTest.java")]);
    assert_eq!(
        ids(folder.run_only(Step::Detected, slow())),
        [format!("- {TEST_FOLDER}/SlowTest.java::SlowTest::a")]
    );
    folder.write("pom.xml", &pom("<excludes><exclude>**/Slow*</exclude></excludes>"));
    assert_eq!(
        ids(folder.run_only(Step::Detected, slow())),
        [format!("+ {TEST_FOLDER}/ATest.java::ATest::a")]
    );
}

#[test]
fn gradle_selects_a_class() {
    if lacks("which gradle") || lacks(JUNIT) {
        return;
    }
    let build = "apply plugin: 'java'
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let id = format!("{TEST_FOLDER}/ATest.java::ATest::a");
    let ran = with_classes(&[("build.gradle", build)]).run_only(Step::Detected, only(&[&id], &[]));
    assert_eq!((ran.exit.clone(), ids(ran)), (Exit::Code(0), vec![format!("+ {id}")]));
}
