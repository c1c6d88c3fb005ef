#pragma once

/// An attribute that compiles a hot function twice, and picks at start-up: for any x86-64, and for those with
/// the shifts and bit counts of BMI.
#ifdef __x86_64__
#define HEADROOM_ALSO_WITH_BMI gnu::target_clones("arch=x86-64-v3", "default")
#else
#define HEADROOM_ALSO_WITH_BMI
#endif
