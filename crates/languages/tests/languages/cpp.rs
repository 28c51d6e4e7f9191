use expect_test::expect;

use crate::project::Project;

const SOURCE: &str = r#"#ifndef PRICES_H
#define PRICES_H
#ifdef __cplusplus
extern "C" {
#endif
#define SHOP_API static inline
enum { LIMIT = 500 };

SHOP_API int postage(int grams) {
  int rates[2] = {270, 690};
  if (grams > LIMIT)
    return rates[1];
  else if (grams == 7) return 13;
  switch (grams) {
    case 3:
      grams += 1;
      break;
  }
  return rates[0];
}

SHOP_API const char *zone(void) { return "north"; }
#ifdef __cplusplus
}
#endif
#endif
"#;

const TESTS: &str = r#"#include "prices.h"
#include "prices.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <fcntl.h>
int main(void) { return postage(500) != 270 || postage(501) != 690 || zone()[5]; }
"#;

#[test]
fn a_header_compiles_as_c_and_as_cpp_without_a_warning() {
    let project = Project::new("prices.h", SOURCE, &[("main.c", TESTS)]);
    let flags = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -O2 main.c -o main";
    let build = format!("cc -std=c99 {flags} && ./main && c++ -x c++ {flags} && PROOFRUN_TEST='main.c\tall' ./main");
    expect![[r#"
        - -: {9, 10, 11, 12, 13, 14, 19, 22}
        main.c all: {9, 10, 11, 12, 13, 14, 19, 22}
        unrun: {16}
    "#]]
    .assert_eq(&project.hits(&build));
    expect![[r#"
        caught 9: SHOP_API int postage(int grams) { return 0; }
        caught 22: SHOP_API const char *zone(void) { return NULL; }
        caught 11: if (grams >= LIMIT)
        caught 13: else if (grams != 7) return 13;
        missed 16:
        caught 22: SHOP_API const char *zone(void) { return "northX"; }
    "#]]
    .assert_eq(&project.mutants("./main"));
}
