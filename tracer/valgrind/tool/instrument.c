/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tracer/valgrind/tool/instrument.h"

#include "tracer/valgrind/tool/outbox.h"
#include "tracer/valgrind/tool/stack_moves.h"

#define MAX_EXCLUDED 32
#define MAX_BLOCK_RECORDS (CB_MAX_BATCH_ACCESSES - CB_SLOT_ACCESSES - 1)

static Bool marks_blocks;
static struct {
    Addr start;
    SizeT size;
} excluded[MAX_EXCLUDED];
static UInt excluded_count;

/** Code that is translated again keeps its numbers. */
struct point {
    struct point *next;
    UWord key;
    UInt id;
};
static VgHashTable *points;

struct translation {
    IRSB *out;
    Int position_offset;
    /** The cursor and its address part, as they were last computed. */
    IRTemp cursor, records;
    /** What has happened since then. */
    ULong bytes, instructions;
    UInt record_count;

    /* The instruction being translated. */
    Addr code;
    Bool traced;
    UInt point;
    /** Its latest read, which a write to the same place joins. */
    IRExpr *read_address;
    IRConst *read_info;
};

void cb_instrument_init(Bool blocks)
{
    marks_blocks = blocks;
    points = VG_(HT_construct)("cb.points");
    if (blocks) {
        VG_(clo_vex_control).guest_chase = False;
        VG_(clo_vex_control).iropt_unroll_thresh = 0;
    }
}

void cb_instrument_exclude(Addr start, SizeT size)
{
    if (excluded_count == MAX_EXCLUDED)
        return;
    excluded[excluded_count].start = start;
    excluded[excluded_count++].size = size;
}

static Bool is_traced(Addr code)
{
    for (UInt i = 0; i < excluded_count; i++) {
        if (code - excluded[i].start < excluded[i].size)
            return False;
    }
    return True;
}

/** Sent with every translation, since another library may have come to the address. */
static UInt define_point(Addr code, Addr block_end, UInt exit_or_hint)
{
    static UInt ids_given;
    UWord key = code * 2 + (block_end != 0);
    struct point *point = VG_(HT_lookup)(points, key);
    if (!point) {
        point = VG_(malloc)("cb.point", sizeof(*point));
        *point = (struct point){.key = key, .id = ids_given++ % (CB_MAX_POINTS - 1) + 1};
        VG_(HT_add_node)(points, point);
    }
    struct cb_point_event *event = cb_outbox_event(CB_EVENT_POINT, point->id, sizeof(*event));
    event->code = code;
    event->block_end = block_end;
    event->block_exit = exit_or_hint;
    return point->id;
}

/** From the opcode, since a superblock goes on through a call without marking it. */
static enum cb_access_hint hint_at(Addr code)
{
    const UChar *byte = (const UChar *)code;
    /* The prefixes REX, notrack, addr32, operand size, bnd and rep. */
    while ((*byte & 0xf0) == 0x40 || *byte == 0x3e || (*byte | 1) == 0x67 || (*byte | 1) == 0xf3)
        byte++;
    if (*byte == 0xe8 || (*byte == 0xff && (byte[1] >> 3 & 7) == 2))
        return CB_HINT_CALL;
    return (*byte | 1) == 0xc3 ? CB_HINT_RETURN : CB_HINT_NONE;
}

static IRExpr *constant(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static IRTemp compute(struct translation *t, IRType type, IRExpr *value)
{
    IRTemp temporary = newIRTemp(t->out->tyenv, type);
    addStmtToIRSB(t->out, IRStmt_WrTmp(temporary, value));
    return temporary;
}

static IRExpr *sum(struct translation *t, IRTemp base, IRExpr *more)
{
    return IRExpr_RdTmp(compute(t, Ity_I64, IRExpr_Binop(Iop_Add64, IRExpr_RdTmp(base), more)));
}

static void set_cursor(struct translation *t, IRExpr *value)
{
    t->cursor = compute(t, Ity_I64, value);
    t->records =
        compute(t, Ity_I64,
                IRExpr_Binop(Iop_And64, IRExpr_RdTmp(t->cursor), constant(CB_CURSOR_ADDRESS_MASK)));
    t->bytes = 0;
}

/** The cheapest way back to the scheduler: it does nothing about a warning that is not shown. */
static void leave_if_full(struct translation *t, Addr start, const VexGuestLayout *layout)
{
    IRTemp limit =
        compute(t, Ity_I64,
                IRExpr_Get(t->position_offset + offsetof(struct cb_batch_cursor, limit), Ity_I64));
    IRTemp full = compute(
        t, Ity_I1, IRExpr_Binop(Iop_CmpLT64U, IRExpr_RdTmp(limit), IRExpr_RdTmp(t->records)));
    addStmtToIRSB(
        t->out, IRStmt_Exit(IRExpr_RdTmp(full), Ijk_EmWarn, IRConst_U64(start), layout->offset_IP));
}

static void store_cursor(struct translation *t)
{
    ULong progress = t->bytes + (t->instructions << CB_CURSOR_ADDRESS_BITS);
    if (progress || t->record_count)
        addStmtToIRSB(t->out,
                      IRStmt_Put(t->position_offset, sum(t, t->cursor, constant(progress))));
}

/** @p guard is null if the record always counts. Returns its info, which may still be changed. */
static IRConst *add_record(struct translation *t, IRExpr *address, UInt info, IRExpr *guard)
{
    t->record_count++;
    tl_assert(t->record_count <= MAX_BLOCK_RECORDS);
    /* Only a 64-bit store takes a constant. Its upper half lands where the next record will go. */
    IRConst *wide_info = IRConst_U64((ULong)(Long)(Int)info);
    addStmtToIRSB(t->out, IRStmt_Store(Iend_LE, sum(t, t->records, constant(t->bytes)), address));
    addStmtToIRSB(t->out, IRStmt_Store(Iend_LE,
                                       sum(t, t->records,
                                           constant(t->bytes + offsetof(struct cb_access, info))),
                                       IRExpr_Const(wide_info)));
    t->bytes += sizeof(struct cb_access);
    if (guard && !(guard->tag == Iex_Const && guard->Iex.Const.con->Ico.U1)) {
        IRExpr *kept =
            IRExpr_ITE(guard, constant(t->bytes), constant(t->bytes - sizeof(struct cb_access)));
        set_cursor(t, sum(t, t->cursor, IRExpr_RdTmp(compute(t, Ity_I64, kept))));
    }
    return wide_info;
}

static void add_access(struct translation *t, IRExpr *address, Int size, UInt kind, IRExpr *guard)
{
    if (!t->traced)
        return;
    IRConst *read = t->read_info;
    t->read_info = NULL;
    if (read && (kind & CB_ACCESS_WRITES) && !guard && eqIRAtom(address, t->read_address) &&
        (Int)cb_access_size(read->Ico.U64) == size) {
        read->Ico.U64 |= CB_ACCESS_WRITES;
        return;
    }
    if (!t->point)
        t->point = define_point(t->code, 0, hint_at(t->code));
    /* Odd sizes, as of x87 numbers and register dumps, go in pieces that are powers of two. */
    for (Int done = 0, piece; done < size; done += piece) {
        UInt log2 = 31 - __builtin_clz(VG_MIN(size - done, CB_MAX_ACCESS_SIZE));
        piece = 1 << log2;
        IRExpr *at = done ? sum(t, compute(t, Ity_I64, address), constant(done)) : address;
        IRConst *info = add_record(t, at, t->point << CB_ACCESS_POINT_SHIFT | kind | log2, guard);
        if (kind == CB_ACCESS_READS && piece == size && !guard) {
            t->read_address = address;
            t->read_info = info;
        }
    }
}

static Int size_of(const struct translation *t, const IRExpr *value)
{
    return sizeofIRType(typeOfIRExpr(t->out->tyenv, value));
}

static void add_accesses_of(struct translation *t, const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp: {
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Load)
            add_access(t, value->Iex.Load.addr, sizeofIRType(value->Iex.Load.ty), CB_ACCESS_READS,
                       NULL);
        break;
    }
    case Ist_Store:
        add_access(t, statement->Ist.Store.addr, size_of(t, statement->Ist.Store.data),
                   CB_ACCESS_WRITES, NULL);
        break;
    case Ist_LoadG: {
        const IRLoadG *load = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(load->cvt, &widened, &loaded);
        add_access(t, load->addr, sizeofIRType(loaded), CB_ACCESS_READS, load->guard);
        break;
    }
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        add_access(t, store->addr, size_of(t, store->data), CB_ACCESS_WRITES, store->guard);
        break;
    }
    case Ist_CAS: {
        const IRCAS *swap = statement->Ist.CAS.details;
        add_access(t, swap->addr, size_of(t, swap->dataLo) * (swap->dataHi ? 2 : 1),
                   CB_ACCESS_READS | CB_ACCESS_WRITES, NULL);
        break;
    }
    case Ist_Dirty: {
        const IRDirty *helper = statement->Ist.Dirty.details;
        UInt kind = (helper->mFx != Ifx_Write ? CB_ACCESS_READS : 0) |
                    (helper->mFx != Ifx_Read ? CB_ACCESS_WRITES : 0);
        if (helper->mFx != Ifx_None)
            add_access(t, helper->mAddr, helper->mSize, kind, helper->guard);
        break;
    }
    default:
        break;
    }
}

static void add_block_entry(struct translation *t, const IRSB *original, Addr start,
                            const VexGuestLayout *layout)
{
    Addr end = start;
    for (Int i = 0; i < original->stmts_used; i++) {
        if (original->stmts[i]->tag == Ist_IMark)
            end = original->stmts[i]->Ist.IMark.addr;
    }
    UInt point = define_point(start, end,
                              original->jumpkind == Ijk_Ret    ? CB_EXIT_RETURN
                              : original->jumpkind == Ijk_Call ? CB_EXIT_CALL
                                                               : CB_EXIT_JUMP);
    IRTemp stack_pointer = compute(t, Ity_I64, IRExpr_Get(layout->offset_SP, Ity_I64));
    add_record(t, IRExpr_RdTmp(stack_pointer), point << CB_ACCESS_POINT_SHIFT, NULL);
}

/** Runs in generated code, where the outbox must not be touched. */
static Addr undecoded_code;

static void note_undecoded(Addr code)
{
    undecoded_code = code;
}

Addr cb_take_undecoded(void)
{
    Addr code = undecoded_code;
    undecoded_code = 0;
    return code;
}

IRSB *cb_instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                    const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                    IRType host_word)
{
    (void)extents, (void)host, (void)guest_word, (void)host_word;
    struct translation t = {.out = deepCopyIRSBExceptStmts(original),
                            .position_offset = layout->total_sizeB};
    Int i = 0;
    /* The preamble, such as the check for changed code, comes before anything of ours. */
    for (; i < original->stmts_used && original->stmts[i]->tag != Ist_IMark; i++)
        addStmtToIRSB(t.out, original->stmts[i]);
    set_cursor(&t, IRExpr_Get(t.position_offset, Ity_I64));
    Int check_index = t.out->stmts_used;
    leave_if_full(&t, closure->nraddr, layout);
    Int check_end = t.out->stmts_used;
    if (marks_blocks)
        add_block_entry(&t, original, closure->readdr, layout);

    for (; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];
        if (statement->tag == Ist_IMark) {
            t.code = statement->Ist.IMark.addr;
            t.traced = is_traced(t.code);
            t.instructions += t.traced;
            t.point = 0;
            t.read_info = NULL;
        } else if (statement->tag == Ist_Exit) {
            store_cursor(&t);
            t.read_info = NULL;
        }
        IRExpr **position = cb_stack_move_position(statement);
        if (position && !t.traced)
            continue;
        if (position) {
            *position = sum(&t, t.records, constant(t.bytes));
            t.record_count++;
        }
        add_accesses_of(&t, statement);
        addStmtToIRSB(t.out, statement);
    }
    store_cursor(&t);
    for (; !t.record_count && check_index < check_end; check_index++)
        t.out->stmts[check_index] = IRStmt_NoOp();
    if (original->jumpkind == Ijk_NoDecode)
        addStmtToIRSB(t.out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "note_undecoded", note_undecoded,
                                                            mkIRExprVec_1(original->next))));
    return t.out;
}
