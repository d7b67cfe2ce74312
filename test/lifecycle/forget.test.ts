import { forgetSetting, isNamedIn } from "../../lib/protocol/surroundings";

test.each([
  ["prod/a", "prod/a", true],
  ["prod/b, prod/a\n", "prod/a", true],
  ["prod/a[eu]", "prod/a[eu]", true],
  ['prod/a["eu"]', "prod/a[eu]", true],
  ["prod/a", "prod/a[eu]", true],
  ["prod/a[us]", "prod/a[eu]", false],
  ["prod/a[eu]", "prod/a", false],
  ["prod/a", "prod/ab", false],
  ["prod/a", "prod/a/b", false],
  ["", "prod/a", false],
  [undefined, "prod/a", false],
])("SCRIPTED_FORGET=%j names %s: %s", (setting, name, named) => {
  expect(isNamedIn(setting, name)).toBe(named);
});

test.each(["prod/a", "prod/a[default]", "prod/a[two words]"])("the advice for %s names it", (name) => {
  expect(isNamedIn(/='(.*)'$/.exec(forgetSetting(name))[1], name)).toBe(true);
});
