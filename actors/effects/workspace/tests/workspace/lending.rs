//! What a candidate's copy is lent.

use marina_engine::evidence::borrowing::Lending;
use marina_workspace::Copy;

use crate::project::{Project, contents};

fn lay_out(project: &Project, dir: &str, lending: &Lending) -> (Project, Copy) {
    let (workspace, place) = (project.open(dir), Project::plain(&[]));
    let copy = workspace.lay_out_candidate(&workspace.capture().unwrap(), lending, &place.root).unwrap();
    (place, copy)
}

fn dependencies() -> Lending {
    Lending { dependencies: true, ..Lending::default() }
}

fn link_to(project: &Project, path: &str) -> String {
    format!("-> {}", project.path(path).display())
}

#[test]
fn packages_are_linked_and_what_tools_write_beside_them_stays_in_the_copy() {
    let source = [(".gitignore", "node_modules/\n"), ("ui/index.js", "ui")];
    let project = Project::committed(&source);
    project.write_all(&[
        ("node_modules/.pnpm/ms@2/node_modules/ms/index.js", "ms"),
        ("node_modules/.modules.yaml", "state"),
        ("node_modules/.bin/ms", "launcher"),
        ("node_modules/.vite/results.json", "cached"),
    ]);
    project.link("node_modules/ms", ".pnpm/ms@2/node_modules/ms");
    project.link("node_modules/ui", "../ui");
    let (place, copy) = lay_out(&project, ".", &dependencies());
    let lent = [
        ("node_modules/.pnpm", &*link_to(&project, "node_modules/.pnpm")),
        ("node_modules/ms", &link_to(&project, "node_modules/ms")),
        ("node_modules/ui", &link_to(&place, "ui")),
        ("node_modules/.modules.yaml", "state"),
        ("node_modules/.bin/ms", "launcher"),
    ];
    assert_eq!(place.contents(), contents(&[&source[..], &lent].concat()));
    assert_eq!(copy.dependencies(), ["node_modules"]);

    let before = project.contents();
    for path in [".modules.yaml", ".bin/ms", ".vite/results.json", ".cache/babel"] {
        place.write(format!("node_modules/{path}"), "written");
    }
    assert_eq!(project.contents(), before);
    assert_eq!(lay_out(&project, ".", &Lending::default()).0.contents(), contents(&source));
}

#[test]
fn composers_autoloader_is_the_copys_own_and_bundlers_gems_are_linked() {
    let source =
        [(".gitignore", "vendor/\n.bundle/\n"), ("php/a.php", ""), ("ruby/a.rb", ""), ("go/a.go", "")];
    let project = Project::committed(&source);
    let copied = [
        ("php/vendor/autoload.php", "loader"),
        ("php/vendor/composer/autoload_psr4.php", "map"),
        ("ruby/.bundle/config", "path"),
    ];
    project.write_all(&copied);
    project.write_all(&[
        ("php/vendor/psr/log/a.php", ""),
        ("ruby/vendor/bundle/ruby/gem", ""),
        ("go/vendor/a", ""),
    ]);
    let (place, copy) = lay_out(&project, ".", &dependencies());
    let linked = [
        ("php/vendor/psr/log", &*link_to(&project, "php/vendor/psr/log")),
        ("ruby/vendor/bundle/ruby", &link_to(&project, "ruby/vendor/bundle/ruby")),
    ];
    assert_eq!(place.contents(), contents(&[&source[..], &copied, &linked].concat()));
    assert_eq!(copy.dependencies(), ["php/vendor", "ruby/.bundle/config", "ruby/vendor/bundle"]);
    assert_eq!(project.workspace.lendable(&project.workspace.capture().unwrap()).unwrap(), ["go/vendor/a"]);
}

#[test]
fn yarns_list_of_packages_leads_from_the_copy_to_the_live_cache() {
    let project = Project::committed(&[(".gitignore", ".pnp.*\n.yarn/\n")]);
    project
        .write_all(&[(".pnp.cjs", r#""packageLocation": "./.yarn/cache/ms/""#), (".yarn/cache/ms/a", "ms")]);
    let (place, copy) = lay_out(&project, ".", &dependencies());
    let list = String::from_utf8(place.read(".pnp.cjs")).unwrap();
    assert_eq!(place.read(format!("{}a", list.split('"').nth(3).unwrap())), b"ms");
    assert_eq!(copy.dependencies(), [".pnp.cjs"]);
}

#[test]
fn only_the_named_ignored_files_are_lent_even_from_above_a_subfolder() {
    let source = [(".gitignore", "gen/\n*.so\n"), ("app/a", "")];
    let project = Project::committed(&source);
    let lent = [("gen/version", "1"), ("app/fast.so", "built")];
    project.write_all(&lent);
    project.write_all(&[("gen/own", ""), ("app/other.so", ""), ("app/__pycache__/a.so", "")]);
    let app = project.open("app");
    assert_eq!(
        app.lendable(&app.capture().unwrap()).unwrap(),
        ["../gen/own", "../gen/version", "fast.so", "other.so"]
    );
    let (files, withheld) = (vec!["../gen/".into(), "fast.so".into()], vec!["../gen/own".into()]);
    let (place, _) = lay_out(&project, "app", &Lending { dependencies: false, files, withheld });
    assert_eq!(place.contents(), contents(&[source, lent].concat()));
}

#[test]
fn nothing_lent_is_in_a_successor_even_when_it_is_no_longer_ignored() {
    let project = Project::committed(&[(".gitignore", "vendor/\n*.so\n")]);
    project.write_all(&[("vendor/autoload.php", ""), ("vendor/psr/log/a.php", ""), ("fast.so", "")]);
    let (place, copy) = lay_out(&project, ".", &Lending { files: vec!["fast.so".into()], ..dependencies() });
    place.write("fast.so", "rebuilt");
    assert_eq!(copy.successor().unwrap(), None);
    place.write(".gitignore", "");
    let (successor, _) = copy.successor().unwrap().unwrap();
    assert_eq!(project.git(&format!("ls-tree -r --name-only {}", successor.tree)), ".gitignore");
}
