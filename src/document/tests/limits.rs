//! Documents at and past the limits. Test threads have the same 2 MiB of stack as the server's.

use super::*;

const LIMIT: &[&str] = &["…passes the limit"];

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

fn output(expression: &str) -> Source {
    hcl(&format!("resource \"azurerm_group\" \"g\" {{}}\noutput \"o\" {{\n value = {expression}\n}}"))
}

fn stored_size(document: &Document) -> usize {
    serde_json::to_string(&(&document.resources, &document.frame)).unwrap().len()
}

#[test]
fn sixty_four_levels_are_read_and_one_more_is_not() {
    let document = |depth| format!(r#"{{"resources": {{}}, "outputs": {{"o": {}}}}}"#, nested("[", "1", "]", depth));
    for source in [|text: String| Source::Json(text.into()), |text: String| Source::Yaml(text.into())] {
        assert_eq!(applied(source(document(62))).outputs()["o"].to_string(), nested("[", "1", "]", 62));
        assert_faults(source(document(63)), &["1 : passes the limit of 64 levels"]);
        assert_faults(source(document(100_000)), &["1 : passes the limit of 64 levels"]);
    }
}

#[test]
fn deep_terraform_is_evaluated_or_refused_and_never_overflows() {
    let shapes = [
        ("[", "]"),
        ("{ a = ", " }"),
        ("(", ")"),
        ("upper(", ")"),
        ("try(", ", 1)"),
        ("\"a${", "}\""),
        ("[for x in [1] : ", "]"),
        ("{ for x in azurerm_group.g.addresses : x => ", " if x == 1 }"),
        ("azurerm_group.g.spot ? 1 : ", ""),
        ("-", ""),
        ("", " + 1"),
        ("", " && true"),
        ("", "[*]"),
        ("", ".a"),
        ("\"%{ if true }${", "}%{ endif }\""),
        ("(", ")[*].a[*].b[*].c[*].d"),
        ("[", "][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*][*]"),
    ];
    for (open, close) in shapes {
        for depth in [30, 62, 127] {
            let source = || output(&nested(open, "azurerm_group.g.id", close, depth));
            if faults(source()).is_empty() {
                applied(source());
            }
        }
        let found = faults(output(&nested(open, "azurerm_group.g.id", close, 20_000)));
        assert!(found.concat().contains("passes the limit"), "{open}{close}: {found:?}");
    }
}

#[test]
fn aliases_cannot_multiply_or_deepen_a_document() {
    let bomb = lines(30, |n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]", m = n - 1));
    assert_faults(yaml(&format!("a0: &a0 x\n{bomb}")), &["…YAML aliases"]);
    let tower = lines(100, |n| format!("a{n}: &a{n} [*a{}]", n - 1));
    assert_faults(yaml(&format!("a0: &a0 x\n{tower}")), &["…64 levels"]);
}

#[test]
fn variables_cannot_multiply_or_deepen_a_document() {
    for step in ["'${vM}${vM}'", "['${vM}', '${vM}']", "['${vM}']"] {
        let variables = lines(110, |n| format!("  v{n}: {}", step.replace('M', &(n - 1).to_string())));
        assert_faults(yaml(&format!("resources: {{}}\nvariables:\n  v0: x\n{variables}")), LIMIT);
    }
}

#[test]
fn no_function_or_loop_makes_more_than_the_bound() {
    let (many, long) = ("range(1024)", "format(\"%900000s\", 1)");
    for expression in [
        format!("[for a in {many} : [for b in {many} : [for c in {many} : 1]]]"),
        format!("try(setproduct({many}, {many}, {many}), 1)"),
        format!("join({long}, {many})"),
        format!("replace({long}, \" \", {long})"),
        format!("replace({long}, \"/^.*$/\", join(\"\", [for n in {many} : \"$0\"]))"),
        format!("formatlist(\"%900000s\", {many})"),
        format!("transpose({{ ({long}) = {many} }})"),
        format!("[for n in {many} : can(regex(\"(?i)[ -\\\\x{{10FFFF}}]${{n}}{}\", \"\"))]", "[a]".repeat(200)),
        "indent(1e12, \"a\\nb\")".to_owned(),
    ] {
        assert_faults(output(&expression), &["…passes the limit on evaluation"]);
    }
}

#[test]
fn a_stack_holds_ten_thousand_resources() {
    let groups =
        |count| yaml(&format!("resources:\n{}", lines(count, |n| format!("  g{n}: {{type: test:core:Group}}"))));
    assert_eq!(lower(groups(10_000)).resources.len(), 10_000);
    assert_faults(groups(10_001), &["1 resources: passes the limit of 10000 resources"]);
    assert_faults(hcl("resource \"azurerm_group\" \"g\" { count = 1e12 }"), &["1 …limit of 10000 resources"]);
}

#[test]
fn modules_cannot_multiply_without_bound() {
    let calls = |next: usize| {
        lines(8, |n| format!("module \"m{n}\" {{ source = \"../m{next}\" }}"))
            + &format!("locals {{ a = \"{}\" }}", "x".repeat(50_000))
    };
    let modules: Vec<_> = (0..12).map(|level| (format!("m{level}/main.tf"), calls(level + 1))).collect();
    let mut all = vec![("main.tf", "module \"m\" { source = \"./m0\" }")];
    all.extend(modules.iter().map(|(name, text)| (name.as_str(), text.as_str())));
    assert_faults(files(&all), LIMIT);
}

/// Uses all but about 5 MiB of the bound at once, by looking up a long key.
fn spendthrift() -> String {
    format!("locals {{ spent = [for n in range(1000) : lookup({{}}, \"{}\", n)] }}\n", "x".repeat(2_100_000))
}

#[test]
fn what_each_instance_copies_is_within_the_bound() {
    let groups = |body: &str| format!("resource \"azurerm_group\" \"g\" {{\n count = 1000\n {body}\n}}\n");
    let ignored = |key: &str| groups(&format!("lifecycle {{ ignore_changes = [tags[\"{key}\"]] }}"));
    let imported = |id: &str| {
        let each = "{ for n in range(1000) : n => n }";
        groups("") + &format!("import {{\n for_each = {each}\n to = azurerm_group.g[each.value]\n id = \"{id}\"\n}}")
    };
    let long = "x".repeat(10_000);
    for text in [&ignored as &dyn Fn(&str) -> String, &imported] {
        assert_faults(hcl(&(spendthrift() + &text("x"))), &[]);
        assert_faults(hcl(&(spendthrift() + &text(&long))), LIMIT);
    }

    let moved = groups("") + &format!("moved {{\n from = a.b[\"{long}\"].c.d\n to = azurerm_group.g\n}}");
    assert!(stored_size(&read(hcl(&moved))) < 1 << 20);
}

#[test]
fn the_variables_of_each_module_instance_are_within_the_bound() {
    let root = spendthrift() + "module \"m\" {\n source = \"./m\"\n count = 1000\n}";
    let with_variables = |count| {
        files(&[("main.tf", &root), ("m/main.tf", &lines(count, |n| format!("variable \"v{n}\" {{ default = 1 }}")))])
    };
    assert_faults(with_variables(1), &[]);
    assert_faults(with_variables(50), LIMIT);
}

#[test]
fn hints_stop_when_they_have_cost_enough() {
    let (hints, name) = (report::Hints::default(), "n".repeat(200));
    assert!(hints.suggest("sise", ["size"]).contains("`size`"));
    hints.suggest(&name, std::iter::repeat(&name.repeat(2)));
    assert_eq!(hints.suggest("sise", ["size"]), "");
}

#[test]
fn the_list_of_faults_is_capped() {
    let resources = lines(1000, |n| format!("  g{n}: {{type: test:core:Group, properties: {{name: '${{absent}}'}}}}"));
    assert_eq!(faults(yaml(&format!("resources:\n{resources}"))).len(), 200);
}

#[test]
fn long_chains_need_no_stack() {
    let variables = lines(10_000, |n| format!("  v{n}: {{fn::sha1: '${{v{m}}}${{v{m}}}'}}", m = n - 1));
    let document = read(yaml(&format!(
        "resources: {{g: {{type: test:core:Group}}, m: {{type: test:core:Machine, properties: {{customData: '${{v10000}}'}}}}}}\n\
         variables:\n  v0: ${{g.id}}\n{variables}"
    )));
    assert_eq!(Applied::of(&document).property("m", "customData").as_str().map(str::len), Some(40));

    let groups =
        lines(2000, |n| format!("resource \"azurerm_group\" \"g{n}\" {{ name = azurerm_group.g{}.name }}", n + 1));
    let applied = applied(hcl(&format!("{groups}resource \"azurerm_group\" \"g2001\" {{ name = \"end\" }}")));
    assert_eq!(applied.property("azurerm_group.g1", "name").masked(), "end");
}

#[test]
fn an_instance_stores_only_the_instance_that_it_reads() {
    let fleet = |count: usize| {
        read(hcl(&format!(
            r#"
            resource "azurerm_group" "g" {{ count = {count} }}
            locals {{ labels = [for group in azurerm_group.g : upper("label of ${{group.id}}")] }}
            resource "azurerm_machine" "m" {{
              count    = length(azurerm_group.g)
              group_id = azurerm_group.g[count.index].id
              name     = element(azurerm_group.g.*.id, count.index)
              version  = local.labels[count.index]
            }}"#
        )))
    };
    let (small, large) = (fleet(200), fleet(2000));
    assert_eq!(Vec::from_iter(&large.resources["azurerm_machine.m[1234]"].references), ["azurerm_group.g[1234]"]);
    assert!(stored_size(&large) < 11 * stored_size(&small));
}
