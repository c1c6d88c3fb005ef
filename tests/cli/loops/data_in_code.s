# Each function has one loop, which a plain reading from end to end would miss. RDI counts its iterations.
  .macro function name
  .globl \name
  .type \name, @function
\name:
  .endm
  .macro counted_loop name, extra:vararg
8:addsd %xmm1, %xmm0
  \extra
  dec %rdi
  jnz 8b
  ret
  .size \name, .-\name
  .endm

function after_invalid_bytes
  jmp 8f
  .byte 6, 7, 255, 255, 15, 4
  counted_loop after_invalid_bytes

# The data is the start of a valid instruction, which would swallow the loop.
function after_valid_bytes
  jmp 8f
  .byte 0x48, 0xb8
  counted_loop after_valid_bytes

function after_data_like_a_loop
  jmp 8f
  .byte 0xff, 0xc8, 0x75, 0xfc
  counted_loop after_data_like_a_loop

function around_data
  counted_loop around_data, .byte 0xeb, 3, 6, 0x48, 0xb8

function after_called_data
  call 1f
  .asciz "text\x06\x48\xb8"
1:pop %rax
  counted_loop after_called_data

function after_computed_jump
  lea 8f(%rip), %rax
  jmp *%rax
  .byte 6, 0xb8
  counted_loop after_computed_jump

function through_table_in_code
8:mov %edi, %eax
  and $1, %eax
  lea 1f(%rip), %rcx
  movslq (%rcx,%rax,4), %rax
  add %rcx, %rax
  jmp *%rax
1:.long 2f - 1b, 3f - 1b
  .byte 0x48, 0xb8
2:addsd %xmm1, %xmm0
  jmp 4f
  .byte 6, 0xb8
3:mulsd %xmm1, %xmm0
4:dec %rdi
  jnz 8b
  ret
  .size through_table_in_code, .-through_table_in_code

# The second encodings of `shl $1, %eax` and `test $7, %eax`, which every processor runs.
function unknown_old
  counted_loop unknown_old, .byte 0xd1, 0xf0, 0xf7, 0xc8, 7, 0, 0, 0

# `vminmaxpd $6, 0x06060606(%rax,%rbx), %zmm1, %zmm0` of AVX10.2.
function unknown_new
  counted_loop unknown_new, .byte 0x62, 0xf3, 0xf5, 0x48, 0x52, 0x84, 0x18, 6, 6, 6, 6, 6

  .section .note.GNU-stack, "", @progbits
