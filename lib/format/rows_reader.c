/* CSV and TSV. Only a scan from the top knows which newlines are quoted, so a stream is scanned in
 * order, under the lock.
 *
 * In a plain file each turn guesses that the first newline of its range ends a row, and scans from
 * there by itself. Then, in order, each learns from the turn before where its first row really
 * starts, and scans again if it guessed wrong.
 */
#include "base/memory.h"
#include "format/ranged.h"
#include "format/table_rows.h"
#include "format/text.h"
#include "os/turnstile.h"

struct rows_file {
    struct mr_row_scanner scanner; /* of a stream */
    uint64_t ranges;               /* claimed so far */
    struct mr_turnstile turnstile; /* guards next_row, and file->rows */
    uint64_t next_row;             /* where the first row starts that no turn has yet */
};

/* The rows that start in a range, as offsets in turn->bytes. */
struct stretch {
    size_t start, scanned;
    bool is_whole; /* the last of them ends at `scanned` */
    struct mr_row_scanner scanner;
};

static struct rows_file *state_of(struct mr_file *file, struct mr_error *err)
{
    struct rows_file *state = file->state;
    if (!state && (state = file->state = mr_alloc(1, sizeof *state, err)))
        *state = (struct rows_file){.turnstile = MR_TURNSTILE_INIT, .next_row = file->offset};
    return state;
}

static size_t scan_rows(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit)
{
    struct mr_row_scanner *scanner = &((struct rows_file *)file->state)->scanner;
    scanner->rows = file->rows;
    scanner->row_limit = row_limit;
    size_t end = MR_SIMD_CALL(mr_rows_scan)(&file->dialect, scanner, bytes);
    file->rows = scanner->rows;
    return end;
}

static int end_row(const struct mr_file *file, const struct mr_row_scanner *scanner,
                   struct mr_turn *turn, struct mr_error *err)
{
    const char *ending;
    if (mr_rows_finish(&file->dialect, scanner, file->name, &ending, err) < 0)
        return -1;
    return mr_buffer_append(&turn->bytes, ending, strlen(ending), err);
}

static int end_last_row(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return end_row(file, &((struct rows_file *)file->state)->scanner, turn, err);
}

static const struct mr_framing row_framing = {scan_rows, end_last_row};

static int rows_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    struct rows_file *state = state_of(file, err);
    if (!state)
        return -1;
    if (!mr_file_is_ranged(file))
        return mr_framed_claim(&row_framing, file, turn, err);
    turn->range = state->ranges++;
    return mr_ranged_claim(file, turn, turn->turn_bytes, err);
}

/* Goes on to the first row end at or after the range's last byte, if that is loaded. */
static void scan_stretch(const struct mr_turn *turn, struct stretch *stretch)
{
    size_t last = turn->end - 1 - turn->offset;
    stretch->is_whole |= stretch->start > last;
    while (!stretch->is_whole && stretch->scanned < turn->bytes.size) {
        bool within = stretch->scanned < last;
        struct mr_slice piece = {turn->bytes.data, within ? last : turn->bytes.size};
        piece = mr_slice_from(piece, stretch->scanned);
        stretch->scanner.row_limit = within ? 0 : stretch->scanner.rows + 1;
        size_t end = MR_SIMD_CALL(mr_rows_scan)(&turn->file->dialect, &stretch->scanner, piece);
        stretch->is_whole = !within && end > 0;
        stretch->scanned += stretch->is_whole ? end : piece.size;
    }
}

/* In order: corrects the guess, and reads on to the end of the last row. */
static int settle(struct mr_turn *turn, struct stretch stretch, struct mr_error *err)
{
    struct mr_file *file = turn->file;
    struct rows_file *state = file->state;
    if (state->next_row >= turn->end)
        return 0;
    size_t start = state->next_row - turn->offset;
    if (stretch.start != start)
        stretch = (struct stretch){start, start, .is_whole = false};
    turn->rows = file->rows;
    stretch.scanner.rows += file->rows;

    for (scan_stretch(turn, &stretch); !stretch.is_whole; scan_stretch(turn, &stretch)) {
        size_t overhang = turn->offset + turn->bytes.size - turn->end;
        if (overhang > MR_MAX_RECORD_BYTES)
            return mr_file_record_too_long(file, turn->end, err);
        int more = mr_ranged_load(turn, mr_clamp(overhang, MR_OVERHANG_BYTES, 4 * MR_MIB), err);
        if (more < 0 || (more == 0 && end_row(file, &stretch.scanner, turn, err) < 0))
            return -1;
    }
    file->rows = stretch.scanner.rows;
    state->next_row = turn->offset + stretch.scanned;
    turn->tail = start;
    turn->rest = (struct mr_slice){turn->bytes.data + start, stretch.scanned - start};
    return 0;
}

static int rows_load(struct mr_turn *turn, struct mr_error *err)
{
    struct rows_file *state = turn->file->state;
    turn->offset -= turn->range > 0; /* the byte before shows whether a row starts with the range */
    int result = mr_ranged_load(turn, turn->end - turn->offset + MR_OVERHANG_BYTES, err);
    struct stretch guess = {0};
    if (result > 0) {
        const uint8_t *newline = memchr(turn->bytes.data, '\n', turn->bytes.size);
        if (turn->range > 0)
            guess.start = guess.scanned =
                newline ? (size_t)(newline + 1 - turn->bytes.data) : turn->bytes.size;
        scan_stretch(turn, &guess);
    }
    if (result < 0 || mr_turnstile_wait(&state->turnstile, turn->range, err) < 0 ||
        settle(turn, guess, err) < 0) {
        mr_turnstile_cancel(&state->turnstile);
        return -1;
    }
    mr_turnstile_pass(&state->turnstile);
    return 0;
}

static int rows_advance(struct mr_file *file, uint64_t bytes, uint64_t records,
                        struct mr_error *err)
{
    return state_of(file, err) ? mr_framed_advance(&row_framing, file, bytes, records, err) : -1;
}

static ssize_t rows_read(struct mr_turn *turn, struct mr_error *err)
{
    (void)err;
    return (ssize_t)MR_SIMD_CALL(mr_rows_cut)(&turn->file->dialect, &turn->rest, turn->records,
                                              MR_BATCH_RECORDS);
}

static uint64_t rows_row(const struct mr_turn *turn, size_t index)
{
    struct mr_row_scanner scanner = {.rows = turn->rows};
    const uint8_t *first = turn->bytes.data + turn->tail;
    struct mr_slice before = {first, (size_t)(mr_turn_record_start(turn, index) - first)};
    MR_SIMD_CALL(mr_rows_scan)(&turn->file->dialect, &scanner, before);
    return scanner.rows + 1;
}

const struct mr_reader_ops mr_rows_reader = {
    .open = mr_text_open,
    .claim = rows_claim,
    .load = rows_load,
    .read = rows_read,
    .row = rows_row,
    .probe = mr_text_probe,
    .advance = rows_advance,
};
