/* item.h - a record as the sorter holds it, in memory and on disk.
 *
 * An item is a header and a body. The body is the order's code, the key and the value, so that
 * what is compared, the "sort key", is always a prefix of it. The header has a byte for the body's
 * size, one for the code's if the order has codes, and one for the value's if there are values.
 * A body too long for that has MR_LONG_ITEM in the first byte, and in front of the header another
 * MR_LONG_ITEM and the three sizes in 32 bits. Either way an item can be read from its start or
 * from its body.
 *
 * Where there are no values, an item may stand for several identical records. It then has the long
 * header, with the number of further copies in place of the value's size.
 */
#pragma once

#include "base/bytes.h"
#include "key/order.h"

enum {
    MR_LONG_ITEM = 255,
    MR_LONG_SIZES_BYTES = 1 + 3 * sizeof(uint32_t),
    MR_MAX_HEADER_BYTES = MR_LONG_SIZES_BYTES + 3,
};

/* The same for all items of one sort. Masks, so that one body of code serves all without branches.
 */
struct mr_layout {
    uint32_t header_bytes;
    uint32_t code_mask, value_mask; /* all ones if the header has that size */
    uint32_t key_mask;              /* all ones if the key is part of the sort key */
    bool descending;
};

struct mr_item {
    const uint8_t *body;
    uint32_t size, code_size, value_size;
    uint32_t copies; /* of the record, which it stands for */
};

static inline struct mr_layout mr_layout_of(const struct mr_order *order, bool has_values)
{
    return (struct mr_layout){
        .header_bytes = 1U + order->coded + has_values,
        .code_mask = order->coded ? UINT32_MAX : 0,
        .value_mask = has_values ? UINT32_MAX : 0,
        .key_mask = order->by_key ? UINT32_MAX : 0,
        .descending = order->descending,
    };
}

static MR_ALWAYS_INLINE bool mr_item_is_long(struct mr_item item)
{
    return item.size >= MR_LONG_ITEM || item.copies > 1;
}

/* Returns where the body goes. May overwrite the body's first bytes. */
static MR_ALWAYS_INLINE uint8_t *mr_item_put_header(struct mr_layout layout, uint8_t *to,
                                                    struct mr_item item)
{
    if (MR_UNLIKELY(mr_item_is_long(item))) {
        to[0] = to[MR_LONG_SIZES_BYTES] = MR_LONG_ITEM;
        mr_store_le32(to + 1, item.size);
        mr_store_le32(to + 5, item.code_size);
        mr_store_le32(to + 9, item.copies > 1 ? item.copies - 1 : item.value_size);
        to += MR_LONG_SIZES_BYTES;
        mr_store_le16(to + 1, 0);
    } else {
        mr_store_le32(to, item.size | item.code_size << 8 |
                              item.value_size << 8 * (layout.header_bytes - 1));
    }
    return to + layout.header_bytes;
}

static MR_ALWAYS_INLINE struct mr_item mr_item_of_body(struct mr_layout layout, const uint8_t *body)
{
    const uint8_t *header = body - layout.header_bytes;
    if (MR_UNLIKELY(header[0] == MR_LONG_ITEM)) {
        uint32_t last = mr_load_le32(header - 4);
        return (struct mr_item){body, mr_load_le32(header - 12), mr_load_le32(header - 8),
                                last & layout.value_mask, 1 + (last & ~layout.value_mask)};
    }
    return (struct mr_item){body, header[0], header[1] & layout.code_mask,
                            body[-1] & layout.value_mask, 1};
}

static MR_ALWAYS_INLINE struct mr_item mr_item_at(struct mr_layout layout, const uint8_t *start)
{
    if (MR_UNLIKELY(*start == MR_LONG_ITEM))
        return mr_item_of_body(layout, start + MR_LONG_SIZES_BYTES + layout.header_bytes);
    return mr_item_of_body(layout, start + layout.header_bytes);
}

static MR_ALWAYS_INLINE const uint8_t *mr_item_start(struct mr_layout layout, struct mr_item item)
{
    return item.body - layout.header_bytes - (mr_item_is_long(item) ? MR_LONG_SIZES_BYTES : 0);
}

static MR_ALWAYS_INLINE const uint8_t *mr_item_end(struct mr_item item)
{
    return item.body + item.size;
}

static MR_ALWAYS_INLINE struct mr_slice mr_item_sort_key(struct mr_layout layout,
                                                         struct mr_item item)
{
    uint32_t key_size = item.size - item.code_size - item.value_size;
    return (struct mr_slice){item.body, item.code_size + (key_size & layout.key_mask)};
}

static MR_ALWAYS_INLINE struct mr_record mr_item_record(struct mr_item item)
{
    return (struct mr_record){
        {item.body + item.code_size, item.size - item.code_size - item.value_size},
        {item.body + item.size - item.value_size, item.value_size},
    };
}
