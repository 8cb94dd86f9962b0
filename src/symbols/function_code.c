#include "symbols/function_code.h"

#include <Zydis/Zydis.h>

#include "base/file.h"
#include "base/idmap.h"
#include "unwind/cfi.h"
#include "unwind/rule.h"

enum {
	MOST_PART_BYTES = 4 << 20,
	MOST_TABLE_BYTES = 256 << 20,
	MOST_PARTS = 16,
	MOST_OPENING_INSTRUCTIONS = 8
};

struct instruction {
	uint64_t address;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct sweep {
	const struct image *image;
	const struct symtab *symbols;
	struct function_code *code;
	ZydisDecoder decoder;
	bool is_32_bit;
	struct idmap starts, targets; // of instructions, and of jumps within the function
	VEC(uint64_t) islands;        // code that nothing runs on into
	bool has_hidden_paths;        // a table of jumps, or a call from which an exception could land anywhere
	VEC(struct opening {
		uint64_t address;
		bool can_be_probed, is_emulated;
	}) openings;
	bool has_opened;
	size_t table_bytes; // of unwind tables that have been gone through
};

static void sweep_cleanup(struct sweep *sweep)
{
	idmap_cleanup(&sweep->starts);
	idmap_cleanup(&sweep->targets);
	vec_free(&sweep->islands);
	vec_free(&sweep->openings);
}

// Whether the tables say that more than the return address is on the stack.
static bool has_frame(struct sweep *sweep, uint64_t address)
{
	struct rule rule = rule_find(image_tables(sweep->image), address, &sweep->table_bytes);
	return rule.kind == RULE_FROM_BP || (rule.kind == RULE_FROM_SP && rule.cfa_offset > (sweep->is_32_bit ? 4 : 8));
}

bool function_code_holds(const struct function_code *code, uint64_t address)
{
	VEC_FOR(part, &code->parts)
		if (address >= part->start && address < part->end)
			return true;
	return false;
}

// Without a symbol, a cold part shows by a jump that keeps the frame.
static bool add_cold_part(struct sweep *sweep, uint64_t from, uint64_t target)
{
	const struct elf_symbol *symbol = symtab_find(sweep->symbols, target);
	struct cfi_function described;
	if (sweep->code->parts.count == MOST_PARTS)
		return false;
	if (symbol && !symbol->sizeless && symbol_is_cold_part(symbol->name))
		vec_push(&sweep->code->parts, (struct code_part){symbol->address, symbol->address + symbol->size});
	else if (!symbol && has_frame(sweep, from) && cfi_find(image_tables(sweep->image), target, &described))
		vec_push(&sweep->code->parts, (struct code_part){described.start, described.end});
	else
		return false;
	return true;
}

// The kernel refuses some prefixes and system instructions, and has mistaken vector instructions for jumps.
static bool can_be_probed(const ZydisDecodedInstruction *decoded)
{
	for (size_t i = 0; i < decoded->raw.prefix_count; i++)
		if (strchr("\x26\x2e\x36\x3e\xf0", decoded->raw.prefixes[i].value))
			return false;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_CET:
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_IO:
		return false;
	default:
		return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		       decoded->mnemonic != ZYDIS_MNEMONIC_UD2 && !(decoded->attributes & ZYDIS_ATTRIB_HAS_REP);
	}
}

static uint8_t register_number(ZydisRegister name)
{
	static const uint8_t by_encoding[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	return name == ZYDIS_REGISTER_NONE  ? OPERAND_NO_REGISTER
	       : name == ZYDIS_REGISTER_RIP ? OPERAND_IP
	                                    : by_encoding[(uint8_t)ZydisRegisterGetId(name) % COUNT_OF(by_encoding)];
}

static struct operand pointer_of(const struct sweep *sweep, const struct instruction *jump)
{
	const ZydisDecodedOperand *from = &jump->operands[0];
	uint8_t size_bytes = sweep->is_32_bit ? 4 : 8;
	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct operand){0, register_number(from->reg.value), OPERAND_NO_REGISTER,
		                        .size_bytes = size_bytes};
	return (struct operand){from->mem.disp.value +
	                                (from->mem.base == ZYDIS_REGISTER_RIP ? jump->decoded.length : 0),
	                        register_number(from->mem.base),
	                        register_number(from->mem.index),
	                        from->mem.scale,
	                        true,
	                        size_bytes};
}

static void note_jump(struct sweep *sweep, const struct instruction *jump)
{
	const ZydisDecodedInstruction *decoded = &jump->decoded;
	struct function_exit exit = {jump->address, LEAVES_BY_JUMP};
	if (jump->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		sweep->has_hidden_paths = true;
		exit.kind = LEAVES_BY_POINTER;
		exit.pointer = pointer_of(sweep, jump);
	} else {
		ZydisCalcAbsoluteAddress(decoded, &jump->operands[0], jump->address, &exit.target);
		if (function_code_holds(sweep->code, exit.target) || add_cold_part(sweep, jump->address, exit.target)) {
			*idmap_slot(&sweep->targets, exit.target) = 1;
			return;
		}
	}
	if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR) {
		if (decoded->opcode >> 4 != 7 && decoded->opcode >> 4 != 8) // a loop or a transaction
			return;
		exit.kind = LEAVES_BY_BRANCH;
		exit.condition = decoded->opcode & 15;
	}
	if (can_be_probed(decoded) && !has_frame(sweep, jump->address))
		vec_push(&sweep->code->exits, exit);
}

static bool moves_stack_or_flow(const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		ZydisRegister name = operand->reg.value;
		if (name == ZYDIS_REGISTER_RSP || name == ZYDIS_REGISTER_ESP ||
		    ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_IP)
			return true;
	}
	return false;
}

static void note_opening(struct sweep *sweep, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	bool is_push = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode >> 3 == 0x50 >> 3;
	bool is_direct = decoded->meta.branch_type && decoded->raw.imm[0].is_relative;
	vec_push(&sweep->openings,
	         (struct opening){instruction->address, can_be_probed(decoded), is_push || is_direct});
	sweep->has_opened = moves_stack_or_flow(instruction) || sweep->openings.count == MOST_OPENING_INSTRUCTIONS;
}

// Returns whether the next instruction can be reached from this one.
static bool note_instruction(struct sweep *sweep, const struct instruction *instruction, bool is_reached)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	*idmap_slot(&sweep->starts, instruction->address) = 1;
	if (!sweep->has_opened)
		note_opening(sweep, instruction);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_INT3 ||
	    (sweep->is_32_bit && decoded->mnemonic == ZYDIS_MNEMONIC_LEA)) // padding
		return is_reached;
	if (!is_reached)
		vec_push(&sweep->islands, instruction->address);
	sweep->has_hidden_paths |= decoded->meta.category == ZYDIS_CATEGORY_CALL;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_RET)
		vec_push(&sweep->code->exits, (struct function_exit){instruction->address, LEAVES_BY_RETURN});
	else if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP ||
	         (decoded->meta.category == ZYDIS_CATEGORY_COND_BR && decoded->raw.imm[0].is_relative))
		note_jump(sweep, instruction);
	return decoded->mnemonic != ZYDIS_MNEMONIC_RET && decoded->mnemonic != ZYDIS_MNEMONIC_JMP;
}

static bool sweep_part(struct sweep *sweep, struct code_part part, struct error *err)
{
	uint64_t size = part.end - part.start, offset, last_offset;
	if (!size || size > MOST_PART_BYTES || !image_offset_of(sweep->image, part.start, &offset) ||
	    !image_offset_of(sweep->image, part.end - 1, &last_offset) || last_offset - offset != size - 1)
		return fail(err, "its symbol gives no size that fits the file");
	SCOPED(mem) uint8_t *bytes = mem_alloc(size);
	if (!file_read_at(image_fd(sweep->image), bytes, size, offset))
		return fail_os(err, "reading its code");
	struct instruction instruction;
	bool is_reached = true;
	for (uint64_t at = 0; at < size; at += instruction.decoded.length) {
		instruction.address = part.start + at;
		if (ZYAN_FAILED(ZydisDecoderDecodeFull(&sweep->decoder, bytes + at, size - at, &instruction.decoded,
		                                       instruction.operands)))
			return fail(err, "it holds bytes that are not known instructions");
		if (sweep->table_bytes > MOST_TABLE_BYTES)
			return fail(err, "its unwind tables are too long");
		is_reached = note_instruction(sweep, &instruction, is_reached);
	}
	sweep->has_opened = true;
	return true;
}

static bool is_all_code(const struct sweep *sweep)
{
	for (const struct idmap_entry *target = sweep->targets.entries;
	     sweep->targets.count && target < sweep->targets.entries + sweep->targets.capacity; target++)
		if (target->id && !idmap_get(&sweep->starts, target->key))
			return false;
	VEC_FOR(island, &sweep->islands)
		if (!sweep->has_hidden_paths && !idmap_get(&sweep->targets, *island))
			return false;
	return true;
}

static bool choose_entry(struct sweep *sweep)
{
	const struct opening *chosen = NULL;
	VEC_FOR(opening, &sweep->openings) {
		if (opening > sweep->openings.items && idmap_get(&sweep->targets, opening->address) && chosen)
			break;
		sweep->code->is_reentered |= idmap_get(&sweep->targets, opening->address);
		if (opening->can_be_probed && (!chosen || opening->is_emulated))
			chosen = opening;
	}
	if (chosen) {
		sweep->code->entry = chosen->address;
		sweep->code->entry_is_stepped = !chosen->is_emulated;
	}
	return chosen;
}

bool function_code_read(const struct image *image, const struct symtab *symbols, uint64_t address, uint64_t size_bytes,
                        struct function_code *code, struct error *err)
{
	SCOPED(sweep) struct sweep sweep = {image, symbols, code, .is_32_bit = image_is_32_bit(image)};
	ZydisDecoderInit(&sweep.decoder,
	                 sweep.is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
	                 sweep.is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	if (has_frame(&sweep, address))
		return fail(err, "it is a part of another function");
	vec_push(&code->parts, (struct code_part){address, address + size_bytes});
	for (size_t i = 0; i < code->parts.count; i++)
		if (!sweep_part(&sweep, code->parts.items[i], err))
			return false;
	if (!is_all_code(&sweep))
		return fail(err, "its code seems to have data in it");
	return choose_entry(&sweep) || fail(err, "the kernel can probe none of its first instructions");
}

void function_code_cleanup(struct function_code *code)
{
	vec_free(&code->parts);
	vec_free(&code->exits);
}

bool branch_is_taken(uint8_t condition, uint64_t flags)
{
	bool carry = flags & 1, parity = flags & 4, zero = flags & 0x40, sign = flags & 0x80, overflow = flags & 0x800;
	bool holds[] = {overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow};
	return holds[condition / 2 % COUNT_OF(holds)] != condition % 2;
}
