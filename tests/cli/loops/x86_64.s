# Loops whose instructions no compiler can change.
  .macro function name
  .globl \name
  .type \name, @function
\name:
  .endm
  .macro next_iteration step=1
  add $\step, %rax
  cmp %rax, %rdi
  jne 1b
  ret
  .endm

function ordered_sum
1:vaddsd (%rsi,%rax,8), %xmm0, %xmm0
  next_iteration

function divide
1:vmovsd (%rsi,%rax,8), %xmm0
  vdivsd %xmm1, %xmm0, %xmm0
  vmovsd %xmm0, (%rdx,%rax,8)
  next_iteration

function divide_avx
1:vmovupd (%rsi,%rax,8), %ymm0
  vdivpd %ymm1, %ymm0, %ymm0
  vmovupd %ymm0, (%rdx,%rax,8)
  next_iteration 4

function divide_avx512
1:vmovupd (%rsi,%rax,8), %zmm0
  vdivpd %zmm1, %zmm0, %zmm0
  vmovupd %zmm0, (%rdx,%rax,8)
  next_iteration 8

# As GCC vectorises a sum that it may not reorder. The copy of the constant starts each division afresh.
function ordered_sum_of_quotients
1:movupd (%rsi,%rax,8), %xmm1
  movapd %xmm4, %xmm0
  addpd %xmm1, %xmm0
  movapd %xmm3, %xmm1
  divpd %xmm0, %xmm1
  movapd %xmm1, %xmm0
  unpckhpd %xmm1, %xmm1
  addsd %xmm2, %xmm0
  movapd %xmm1, %xmm2
  addsd %xmm0, %xmm2
  next_iteration 2

# Without its load, xmm0 must not become a chain of multiplications.
function scale_sse
1:movsd (%rsi,%rax,8), %xmm0
  mulsd %xmm1, %xmm0
  movsd %xmm0, (%rdx,%rax,8)
  next_iteration

function integer_chain
1:imul %rcx, %rcx
  imul %rcx, %rcx
  vmulsd (%rsi,%rax,8), %xmm1, %xmm0
  vmovsd %xmm0, (%rdx,%rax,8)
  next_iteration

function pointer_on_stack
1:mov -8(%rsp), %rcx
  vmovsd %xmm0, (%rcx)
  addq $8, -8(%rsp)
  next_iteration

function extended_precision
1:fldl (%rsi,%rax,8)
  faddp
  next_iteration

function two_entries
  test %rsi, %rsi
  je 2f
1:add $1, %rdx
2:add $1, %rcx
  next_iteration

function undecodable
1:.byte 0x06, 0x07
  next_iteration

function give_up
  call abort@PLT

# If these calls returned, the jumps after them would close loops.
function no_loop
1:test %rdi, %rdi
  je 2f
  call abort@PLT
2:test %rsi, %rsi
  je 3f
  call give_up@PLT
  jmp 1b
3:call *exit@GOTPCREL(%rip)
  jmp 1b

  .section .note.GNU-stack, "", @progbits
