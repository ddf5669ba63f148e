use super::{blob, enter, shell, with_podman};
use crate::support::project::*;

#[test]
fn work_is_never_left_or_deleted_until_it_is_exported() {
    with_podman(|project, _| {
        enter(project);
        project.ok("code project init one");
        project.ok(&shell("echo tracked >b.txt; git add b.txt; printf '\\0\\1' >loose; ln -s b.txt link"));
        assert_has(&project.ok("code project diff"), "+tracked");
        assert_eq!(project.reply("code project status")["data"]["isExported"], false);

        project.write("export.patch", blob(project, &project.reply("code project export")));
        project.git(&["apply", "export.patch"]);
        assert_eq!((project.read("b.txt").as_str(), project.has("loose")), ("tracked\n", false));
        for line in ["code project init two", "code project delete one confirm"] {
            assert_has(&project.not_ok(line), "unexported work");
        }

        assert_has(&project.not_ok("code sandbox stop"), "with the unexported work of one");

        let archive = project.reply("code project export archive");
        assert!(!project.not_ok("code sandbox stop").contains("unexported"));
        project.ok(&format!("code project import {} two", archive["data"]["id"].as_str().unwrap()));
        assert_has(&project.ok(&shell("cmp loose ../one/loose && echo $PWD $(cat link)")), "/two tracked");
        project.ok("code run touch new");
        assert_has(&project.not_ok("code project switch one"), "unexported work");
        assert_has(&project.not_ok("code project delete two discard"), "confirm");
        project.ok("code project delete two discard confirm");
        project.ok("code project switch one");
        assert_has(&project.ok(&shell("echo left: $(ls -A ..).")), "left: one.");
    });
}

#[test]
fn another_branch_and_a_stash_are_work_that_only_an_archive_exports() {
    with_podman(|project, _| {
        enter(project);
        project.ok("code project init one");
        project.ok(&shell(
            "git config user.name A; git config user.email a@localhost; git commit --allow-empty -m 0",
        ));
        assert_eq!(project.reply("code project status")["data"]["isExported"], true);
        for aside in [
            "git checkout -b side && touch a && git add a && git commit -m 1 && git checkout -",
            "touch b && git stash --include-untracked",
        ] {
            project.ok(&shell(aside));
            assert_has(&project.not_ok("code project delete one confirm"), "unexported work");
            project.ok("code project export archive");
            assert_eq!(project.reply("code project status")["data"]["isExported"], true);
        }
        project.ok("code project delete one confirm");
    });
}

#[test]
fn a_bad_archive_or_address_makes_no_project() {
    with_podman(|project, _| {
        enter(project);
        let make = "mkdir d; ln -s /etc d/out; tar -czf link.tgz d; (cd d; tar -Pczf ../up.tgz ../a.txt)
            truncate -s 300M zeros; tar -c zeros | gzip -1 >bomb.tgz; tar -czf good.tgz a.txt";
        assert!(project.program("sh").args(["-ec", make]).status().unwrap().success());
        for (line, cause) in [
            ("import link.tgz p", "leads out of the project"),
            ("import up.tgz p", "outside the project"),
            ("import bomb.tgz p", "more than 256 MiB"),
            ("import a.txt p", "The archive is refused"),
            ("clone https://me:pw@localhost/p.git", "no user, password"),
            ("clone http://localhost/p.git", "https://"),
            ("clone https://localhost/p.git", "unable to access"),
        ] {
            assert_has(&project.not_ok(&format!("code project {line}")), cause);
        }
        assert_has(
            &project.ok(&shell("echo left: $(ls -A projects /tmp | grep -v 'marina-.*')")),
            "left: /tmp: projects:",
        );
        project.ok("code project import good.tgz p");
        assert_has(&project.ok("code run git ls-files"), "a.txt");
    });
}
