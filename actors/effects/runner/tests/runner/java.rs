//! Maven and Gradle need their repositories, so a wrapper script replays what they print and write.

use super::*;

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
    assert_eq!(folder.planned(Step::Detected), "gradle test -q");
    assert!(folder.run(Step::Detected).output.starts_with("test -q --rerun-tasks --no-build-cache"));
    assert_eq!(folder.outcome(Step::Detected), counted(0, 2, 1, 1));
}
