// Lists the checks, or runs one.
#include "tools/self_test/checks.h"

#include <stdio.h>
#include <string.h>

static int mistakes;

bool expect(double actual, double expected, const char *text, int line) {
  if (actual != expected && __atomic_add_fetch(&mistakes, 1, __ATOMIC_RELAXED) <= 10)
    fprintf(stderr, "line %d: %s is %.17g, not %.17g\n", line, text, actual, expected);
  return actual == expected;
}

int main(int count, char **arguments) {
#define DESCRIBE_CHECK(name, feature) {#name, feature, check_##name},
  static const struct Check {
    const char *name;
    const char *feature;
    void (*run)(void);
  } kChecks[] = {CHECKS(DESCRIBE_CHECK){0}};

  const bool lists = count == 2 && strcmp(arguments[1], "--list") == 0;
  for (const struct Check *check = kChecks; count == 2 && check->name; ++check) {
    if (lists) {
      printf("%s%s%s\n", check->name, *check->feature ? " " : "", check->feature);
    } else if (strcmp(arguments[1], check->name) == 0) {
      check->run();
      return mistakes != 0;
    }
  }
  if (!lists)
    fprintf(stderr, "usage: %s --list | CHECK\n", arguments[0]);
  return lists ? 0 : 2;
}
