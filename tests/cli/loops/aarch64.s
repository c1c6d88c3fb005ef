// Loops whose instructions no compiler can change.
  .arch armv8.2-a+sve
  .macro function name
  .globl \name
  .type \name, %function
\name:
  .endm
  .macro next_iteration step=1
  add x3, x3, #\step
  cmp x3, x0
  b.ne 1b
  ret
  .endm

function ordered_sum
1:ldr d1, [x1, x3, lsl #3]
  fadd d0, d0, d1
  next_iteration

// The updated base of the store must not wait for the load.
function copy_post_indexed
1:ldr x4, [x1, x2]
  str x4, [x1], #8
  next_iteration

function add_pairs
1:ldp d0, d1, [x1], #16
  fadd d0, d0, d2
  fadd d1, d1, d2
  stp d0, d1, [x2, #16]!
  next_iteration 2

function add_neon
1:ldr q0, [x1, x3]
  fadd v0.2d, v0.2d, v1.2d
  str q0, [x2, x3]
  next_iteration 16

function add_sve
  cntd x4
1:ld1d z0.d, p0/z, [x1, x3, lsl #3]
  fadd z0.d, z0.d, z1.d
  st1d z0.d, p0, [x2, x3, lsl #3]
  add x3, x3, x4
  whilelo p0.d, x3, x0
  b.any 1b
  ret

function gather_sve
1:ld1sw z0.d, p0/z, [x1, x3, lsl #2]
  ld1d z0.d, p0/z, [x4, z0.d, lsl #3]
  st1d z0.d, p0, [x2]
  addvl x2, x2, #1
  incd x3
  whilelo p0.d, x3, x0
  b.any 1b
  ret
