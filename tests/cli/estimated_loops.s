# Loops for test_estimates.py. The label in_NAME is where NAME is sampled.
    .text
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm
    .macro end name
    ret
    .size \name, .-\name
    .endm
    .macro next label
    add $1, %rax
    cmp %rcx, %rax
    jne \label
    .endm

    function main
    end main

    function triad
    xor %eax, %eax
in_triad:
    movsd (%rsi,%rax,8), %xmm1
    mulsd %xmm0, %xmm1
    addsd (%rdx,%rax,8), %xmm1
    movsd %xmm1, (%rdi,%rax,8)
    add $1, %rax
after_triad_step:
    cmp %rcx, %rax
    jne in_triad
    end triad

    function sum
in_sum:
    addsd (%rsi), %xmm0
    add $8, %rsi
    cmp %rsi, %rdx
    jne in_sum
    end sum

    function spilled
in_spilled:
    addsd (%rsi), %xmm0
    add $8, %rsi
    cmp 16(%rsp), %rsi
    jb in_spilled
    end spilled

    function fortran
    mov $1, %eax
in_fortran:
    movslq %eax, %rdx
    movsd %xmm0, -8(%rdi,%rdx,8)
    add $1, %eax
    cmp %ecx, %eax
    jle in_fortran
    end fortran

    function rows
    xor %eax, %eax
1:  lea 3(%r10), %r8d
in_rows:
    lea (%rax,%r9), %r8
    movsd %xmm0, (%rdi,%r8,8)
    next in_rows
    add %rdx, %rcx
    cmp %rsi, %rcx
    jne 1b
    end rows

    function horner
in_horner:
    mulsd %xmm1, %xmm0
    addsd (%rsi,%rax,8), %xmm0
    next in_horner
    end horner

    function fused_horner
in_fused_horner:
    movsd (%rsi,%rax,8), %xmm1
    vfmadd213sd (%rdx,%rax,8), %xmm1, %xmm0
    next in_fused_horner
    end fused_horner

    function fused_dot
in_fused_dot:
    movsd (%rsi,%rax,8), %xmm1
    vfmadd231sd (%rdx,%rax,8), %xmm1, %xmm0
    next in_fused_dot
    end fused_dot

    function prefix
in_prefix:
    addsd (%rsi,%rax,8), %xmm0
    movsd %xmm0, (%rdi,%rax,8)
    next in_prefix
    end prefix

    function scatter
in_scatter:
    movslq (%rsi,%rax,4), %rdx
    movsd %xmm0, (%rdi,%rdx,8)
    next in_scatter
    end scatter

    function gather
    xor %eax, %eax
1:  movslq (%rsi,%rax,4), %rdx
    movsd (%r8,%rdx,8), %xmm0
in_gather:
    movsd %xmm0, (%rdi,%rax,8)
    next 1b
    end gather

    function search
    xor %eax, %eax
in_search:
    comisd (%rsi,%rax,8), %xmm0
    ja 1f
    next in_search
1:  end search

    function compress
2:  movsd (%rsi,%rax,8), %xmm1
    comisd %xmm0, %xmm1
    jbe 1f
in_compress:
    movsd %xmm1, (%rdi,%rdx,8)
    add $1, %rdx
1:  next 2b
    end compress

    function compress_by_copy
in_compress_by_copy:
    movsd (%rsi,%rax,8), %xmm1
    comisd %xmm0, %xmm1
    jbe 1f
    lea 1(%rdx), %r8
    movsd %xmm1, (%rdi,%rdx,8)
    mov %r8, %rdx
1:  next in_compress_by_copy
    end compress_by_copy

    function caller
in_caller:
    call main
    next in_caller
    end caller

    function chase
in_chase:
    mov (%rsi), %rsi
    test %rsi, %rsi
    jne in_chase
    end chase

    function quotient
in_quotient:
    movsd (%rsi,%rax,8), %xmm1
    divsd (%rdx,%rax,8), %xmm1
    movsd %xmm1, (%rdi,%rax,8)
    next in_quotient
    end quotient

    function choice
    xor %eax, %eax
in_choice:
    movsd (%rsi,%rax,8), %xmm1
    comisd %xmm0, %xmm1
    jbe 1f
behind_branch:
    mulsd %xmm1, %xmm1
second_behind_branch:
    addsd %xmm0, %xmm1
1:  movsd %xmm1, (%rdi,%rax,8)
    next in_choice
    end choice
    .section .note.GNU-stack, "", @progbits
