// An ATmega328P on libsimavr, for avr.py to drive through ctypes.
//
// The USART and the I2C master are our own: simavr 1.6 runs the first 10% slow, and gives the
// second no timing and a wrong status code. Register names are from the ATmega328P data sheet.
//
// Nothing here calls back into Python, where ctypes would swallow exceptions and Ctrl-C. Instead
// shim_run() returns whenever an I2C chip has to act, and is then called again.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/sim_avr.h>

#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_core.h>

enum { MCUSR = 0x54, EXTRF = 0x02 };
enum { PINC = 0x26, DDRC, PIND = 0x29, PORTD = 0x2B };
enum { TWBR = 0xB8, TWSR, TWDR = 0xBB, TWCR };
enum { UCSRA = 0xC0, UCSRB, UBRRL = 0xC4, UBRRH, UDR };

enum { SDA = 0x10, SCL = 0x20 };
enum { TWINT = 0x80, TWEA = 0x40, TWSTA = 0x20, TWSTO = 0x10, TWEN = 0x04, TWIE = 0x01 };
enum { RXC = 0x80, TXC = 0x40, UDRE = 0x20, U2X = 0x02 };
enum { RXCIE = 0x80, UDRIE = 0x20, RXEN = 0x10, TXEN = 0x08 };

enum {
  TW_START = 0x08,
  TW_REP_START = 0x10,
  TW_MT_SLA_ACK = 0x18,
  TW_MT_SLA_NACK = 0x20,
  TW_MT_DATA_ACK = 0x28,
  TW_MR_SLA_ACK = 0x40,
  TW_MR_SLA_NACK = 0x48,
  TW_MR_DATA_ACK = 0x50,
  TW_MR_DATA_NACK = 0x58,
  TW_NO_INFO = 0xF8,
};

enum { QUEUE_SIZE = 1 << 16, MESSAGE_SIZE = 256 };
// Instructions run in bursts of this many cycles, which a run may overshoot by. It is less than
// one serial byte, so the host never sends into the past.
enum { BURST_CYCLES = 512 };

// avr.py mirrors these two.
typedef enum { REACHED, I2C_WRITTEN, I2C_READING, CRASHED } event_t;
typedef struct {
  uint64_t cycle;      // when the event happened
  int32_t held_clocks;  // SDA is stuck low until SCL is pulsed this often; negative: for ever
  uint16_t size;
  uint8_t address;
  uint8_t grounded_pins;  // of port D
  uint8_t present[128];   // which I2C addresses answer
  uint8_t message[MESSAGE_SIZE];
} shared_t;

typedef struct {
  uint8_t bytes[QUEUE_SIZE];
  uint32_t head, tail;
} queue_t;

typedef struct {
  enum { NO_STEP, STEP_START, STEP_BYTE, STEP_STOP } step;
  enum { BUS_FREE, ADDRESSING, WRITING, READING, REFUSED } phase;
} twi_t;

typedef struct {
  uint8_t received[2], received_count;
  uint8_t shifting, waiting;
  bool is_shifting, is_waiting, sent_all;
} usart_t;

typedef struct {
  avr_io_t io;  // first, so that simavr's reset hook leads back here
  avr_t *avr;
  avr_run_t usual_run;  // simavr's watchdog asks for a reset by swapping avr->run
  avr_int_vector_t *twi_vector, *rx_vector, *udre_vector;
  shared_t shared;
  event_t event;
  uint64_t held_until;
  twi_t twi;
  usart_t usart;
  queue_t to_board, to_host;
  uint64_t arrivals[QUEUE_SIZE];  // the cycle at which each byte of to_board is complete
  uint64_t line_free_at;
} shim_t;

static uint32_t queued(const queue_t *queue) { return queue->head - queue->tail; }
static uint8_t pop(queue_t *queue) { return queue->bytes[queue->tail++ % QUEUE_SIZE]; }
static void push(queue_t *queue, uint8_t byte) {
  if (queued(queue) < QUEUE_SIZE) queue->bytes[queue->head++ % QUEUE_SIZE] = byte;
}

// ---- I2C master

static uint32_t twi_bit_cycles(const avr_t *avr) {
  return 16 + (2 * avr->data[TWBR] << 2 * (avr->data[TWSR] & 3));
}

static void twi_end_message(shim_t *shim) {
  if (shim->twi.phase == WRITING) shim->event = I2C_WRITTEN;
}

static uint8_t twi_address(shim_t *shim, uint8_t byte) {
  const bool reading = byte & 1;
  shim->shared.address = byte >> 1;
  shim->shared.size = 0;
  if (!shim->shared.present[byte >> 1]) {
    shim->twi.phase = REFUSED;
    return reading ? TW_MR_SLA_NACK : TW_MT_SLA_NACK;
  }
  if (reading) shim->event = I2C_READING;
  shim->twi.phase = reading ? READING : WRITING;
  return reading ? TW_MR_SLA_ACK : TW_MT_SLA_ACK;
}

static uint8_t twi_transfer_byte(shim_t *shim) {
  uint8_t *data = shim->avr->data;
  shared_t *shared = &shim->shared;
  if (shim->twi.phase == ADDRESSING) return twi_address(shim, data[TWDR]);
  if (shim->twi.phase == REFUSED || shared->size == MESSAGE_SIZE) return TW_MT_SLA_NACK;
  if (shim->twi.phase == WRITING) {
    shared->message[shared->size++] = data[TWDR];
    return TW_MT_DATA_ACK;
  }
  data[TWDR] = shared->message[shared->size++];
  return data[TWCR] & TWEA ? TW_MR_DATA_ACK : TW_MR_DATA_NACK;
}

static avr_cycle_count_t twi_finish_step(avr_t *avr, avr_cycle_count_t when, void *param) {
  shim_t *shim = param;
  twi_t *twi = &shim->twi;
  if (shim->shared.held_clocks) return when + 9 * twi_bit_cycles(avr);

  uint8_t status;
  if (twi->step == STEP_STOP) {
    twi_end_message(shim);
    twi->phase = BUS_FREE;
    avr->data[TWCR] &= ~TWSTO;
    avr->data[TWSR] |= TW_NO_INFO;
    twi->step = avr->data[TWCR] & TWSTA ? STEP_START : NO_STEP;
    return twi->step == STEP_START ? when + twi_bit_cycles(avr) : 0;
  } else if (twi->step == STEP_START) {
    twi_end_message(shim);
    status = twi->phase == BUS_FREE ? TW_START : TW_REP_START;
    twi->phase = ADDRESSING;
  } else {
    status = twi_transfer_byte(shim);
  }
  twi->step = NO_STEP;
  avr->data[TWSR] = status | (avr->data[TWSR] & 3);
  avr_raise_interrupt(avr, shim->twi_vector);
  return 0;
}

static void write_twcr(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  shim_t *shim = param;
  if (!(value & TWEN)) {
    avr_cycle_timer_cancel(avr, twi_finish_step, shim);
    avr_clear_interrupt(avr, shim->twi_vector);
    shim->twi = (twi_t){0};
    avr->data[TWCR] = value & (TWEA | TWIE);
    avr->data[TWSR] |= TW_NO_INFO;
    return;
  }
  if (!(value & TWINT)) {  // only writing a one clears the flag and starts the next step
    avr->data[TWCR] = (avr->data[TWCR] & TWINT) | value;
    return;
  }
  avr_clear_interrupt(avr, shim->twi_vector);
  avr->data[TWCR] = value & ~TWINT;
  if (!(value & (TWSTO | TWSTA)) && shim->twi.phase == BUS_FREE) return;
  shim->twi.step = value & TWSTO ? STEP_STOP : value & TWSTA ? STEP_START : STEP_BYTE;
  const int bits = shim->twi.step == STEP_BYTE ? 9 : 1;
  avr_cycle_timer_register(avr, bits * twi_bit_cycles(avr), twi_finish_step, shim);
}

static void write_twsr(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  avr->data[TWSR] = (avr->data[TWSR] & TW_NO_INFO) | (value & 3);
}

// ---- Pins: the I2C lines as bus recovery sees them, and switches to ground on port D

static uint8_t read_pinc(avr_t *avr, avr_io_addr_t address, void *param) {
  const shim_t *shim = param;
  return (SDA | SCL) & ~avr->data[DDRC] & ~(shim->shared.held_clocks ? SDA : 0);
}

static void write_ddrc(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  shim_t *shim = param;
  const bool clock_rises = avr->data[DDRC] & ~value & SCL && !(avr->data[TWCR] & TWEN);
  if (clock_rises && shim->shared.held_clocks > 0) shim->shared.held_clocks--;
  avr->data[DDRC] = value;
}

static uint8_t read_pind(avr_t *avr, avr_io_addr_t address, void *param) {
  const shim_t *shim = param;
  return avr->data[PORTD] & ~shim->shared.grounded_pins;  // high only with the pull-up on
}

// ---- USART, 8N1

static uint32_t usart_byte_cycles(const avr_t *avr) {
  const uint32_t divider = (avr->data[UBRRH] << 8 | avr->data[UBRRL]) + 1;
  return 10 * (avr->data[UCSRA] & U2X ? 8 : 16) * divider;
}

static void set_level(avr_t *avr, avr_int_vector_t *vector, bool raised) {
  if (raised) {
    avr_raise_interrupt(avr, vector);
  } else {
    vector->pending = 0;
  }
}

// These interrupts follow a level, where simavr knows only edges.
static void usart_update_interrupts(shim_t *shim) {
  const uint8_t enabled = shim->avr->data[UCSRB];
  set_level(shim->avr, shim->rx_vector, shim->usart.received_count && enabled & RXCIE);
  set_level(shim->avr, shim->udre_vector, !shim->usart.is_waiting && enabled & UDRIE);
}

static void usart_handler_ran(avr_irq_t *irq, uint32_t running, void *param) {
  if (!running) usart_update_interrupts(param);
}

static avr_cycle_count_t usart_byte_sent(avr_t *avr, avr_cycle_count_t when, void *param) {
  shim_t *shim = param;
  usart_t *usart = &shim->usart;
  push(&shim->to_host, usart->shifting);
  usart->shifting = usart->waiting;
  usart->is_shifting = usart->is_waiting;
  usart->is_waiting = false;
  usart->sent_all = !usart->is_shifting;
  usart_update_interrupts(shim);
  return usart->is_shifting ? when + usart_byte_cycles(avr) : 0;
}

static avr_cycle_count_t usart_byte_arrived(avr_t *avr, avr_cycle_count_t when, void *param) {
  shim_t *shim = param;
  usart_t *usart = &shim->usart;
  const uint8_t byte = pop(&shim->to_board);
  if (avr->data[UCSRB] & RXEN && usart->received_count < sizeof usart->received) {
    usart->received[usart->received_count++] = byte;
    usart_update_interrupts(shim);
  }
  return queued(&shim->to_board) ? shim->arrivals[shim->to_board.tail % QUEUE_SIZE] : 0;
}

static void usart_await_byte(shim_t *shim) {
  if (!queued(&shim->to_board)) return;
  const uint64_t arrival = shim->arrivals[shim->to_board.tail % QUEUE_SIZE];
  const uint64_t now = shim->avr->cycle;
  avr_cycle_timer_register(shim->avr, arrival > now ? arrival - now : 1, usart_byte_arrived, shim);
}

static void write_udr(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  shim_t *shim = param;
  usart_t *usart = &shim->usart;
  if (!(avr->data[UCSRB] & TXEN) || usart->is_waiting) return;
  if (usart->is_shifting) {
    usart->waiting = value;
    usart->is_waiting = true;
  } else {
    usart->shifting = value;
    usart->is_shifting = true;
    avr_cycle_timer_register(avr, usart_byte_cycles(avr), usart_byte_sent, shim);
  }
  usart_update_interrupts(shim);
}

static uint8_t read_udr(avr_t *avr, avr_io_addr_t address, void *param) {
  shim_t *shim = param;
  usart_t *usart = &shim->usart;
  const uint8_t byte = usart->received[0];
  if (usart->received_count) {
    usart->received[0] = usart->received[1];
    usart->received_count--;
  }
  usart_update_interrupts(shim);
  return byte;
}

static uint8_t read_ucsra(avr_t *avr, avr_io_addr_t address, void *param) {
  const usart_t *usart = &((shim_t *)param)->usart;
  return (avr->data[UCSRA] & U2X) | (usart->received_count ? RXC : 0) |
         (usart->sent_all ? TXC : 0) | (usart->is_waiting ? 0 : UDRE);
}

static void write_ucsra(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  avr->data[UCSRA] = value & U2X;
  if (value & TXC) ((shim_t *)param)->usart.sent_all = false;
}

static void write_ucsrb(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  shim_t *shim = param;
  avr->data[UCSRB] = value;
  if (!(value & RXEN)) shim->usart.received_count = 0;
  usart_update_interrupts(shim);
}

// ---- Set-up

// simavr's own registration would add to its handlers, and we have to replace them.
static void take_over(shim_t *shim, int address, avr_io_read_t read, avr_io_write_t write) {
  const int index = AVR_DATA_TO_IO(address);
  shim->avr->io[index].r.c = read;
  shim->avr->io[index].w.c = write;
  shim->avr->io[index].r.param = shim->avr->io[index].w.param = shim;
}

static void *find_peripheral(avr_t *avr, const char *kind) {
  avr_io_t *io = avr->io_port;
  while (strcmp(io->kind, kind) != 0) io = io->next;
  return io;
}

static void on_reset(avr_io_t *io) {
  shim_t *shim = (shim_t *)io;
  shim->twi = (twi_t){0};
  shim->usart = (usart_t){0};
  usart_await_byte(shim);  // the reset has cancelled every timer
}

static void log_nothing(avr_t *avr, const int level, const char *format, va_list arguments) {}

// ---- What avr.py calls

shim_t *shim_new(void) {
  avr_global_logger_set(log_nothing);
  shim_t *shim = calloc(1, sizeof *shim);
  avr_t *avr = shim ? avr_make_mcu_by_name("atmega328p") : NULL;
  if (!avr) {
    free(shim);
    return NULL;
  }
  avr_init(avr);
  avr->frequency = 16000000;
  shim->avr = avr;
  shim->usual_run = avr->run;

  avr_uart_t *uart = find_peripheral(avr, "uart");
  avr_twi_t *twi = find_peripheral(avr, "twi");
  shim->rx_vector = &uart->rxc;
  shim->udre_vector = &uart->udrc;
  shim->twi_vector = &twi->twi;
  avr_irq_register_notify(uart->rxc.irq + AVR_INT_IRQ_RUNNING, usart_handler_ran, shim);
  avr_irq_register_notify(uart->udrc.irq + AVR_INT_IRQ_RUNNING, usart_handler_ran, shim);
  shim->io.kind = "shim";
  shim->io.reset = on_reset;
  avr_register_io(avr, &shim->io);

  take_over(shim, TWCR, NULL, write_twcr);
  take_over(shim, TWSR, NULL, write_twsr);
  take_over(shim, TWDR, NULL, NULL);
  take_over(shim, UDR, read_udr, write_udr);
  take_over(shim, UCSRA, read_ucsra, write_ucsra);
  take_over(shim, UCSRB, NULL, write_ucsrb);
  take_over(shim, UBRRL, NULL, NULL);
  take_over(shim, PINC, read_pinc, NULL);
  take_over(shim, DDRC, NULL, write_ddrc);
  take_over(shim, PIND, read_pind, NULL);
  return shim;
}

void shim_free(shim_t *shim) {
  avr_t *avr = shim->avr;
  avr_terminate(avr);
  // simavr leaves the names and hooks of its interrupt lines behind.
  for (int i = 0; i < avr->irq_pool.count; i++) {
    avr_irq_t *irq = avr->irq_pool.irq[i];
    if (irq && !(irq->flags & IRQ_FLAG_ALLOC)) avr_free_irq(irq, 1);
  }
  free(avr->irq_pool.irq);
  free(avr);
  free(shim);
}

shared_t *shim_shared(shim_t *shim) { return &shim->shared; }

void shim_load(shim_t *shim, uint8_t *image, uint32_t size, uint32_t address) {
  avr_loadcode(shim->avr, image, size, address);
}

// Flash and EEPROM survive. The program starts from `entry` at the cycle `held_until`.
void shim_reset(shim_t *shim, uint32_t entry, uint64_t held_until) {
  shim->avr->reset_pc = entry;
  shim->held_until = held_until;
  avr_reset(shim->avr);
  shim->avr->data[MCUSR] = EXTRF;  // Optiboot listens only after a reset by the pin
}

uint32_t shim_byte_cycles(shim_t *shim) { return usart_byte_cycles(shim->avr); }

// Unlike avr_run(), this neither sleeps in real time nor sleeps past `until`.
event_t shim_run(shim_t *shim, uint64_t until) {
  avr_t *avr = shim->avr;
  avr->run_cycle_limit = BURST_CYCLES;
  shim->event = REACHED;
  while (avr->cycle < until && shim->event == REACHED) {
    if (avr->cycle < shim->held_until) {
      avr->cycle = until < shim->held_until ? until : shim->held_until;
      avr_cycle_timer_process(avr);
      continue;
    }
    if (avr->run != shim->usual_run) {
      avr->data[MCUSR] = 0;
      avr->run(avr);
    }
    if (avr->state != cpu_Running && avr->state != cpu_Sleeping) return CRASHED;
    if (avr->state == cpu_Running) avr->pc = avr_run_one(avr);
    const avr_cycle_count_t idle = avr_cycle_timer_process(avr);
    if (avr->state == cpu_Sleeping && shim->event == REACHED && avr->cycle < until) {
      avr->cycle += idle < until - avr->cycle ? idle : until - avr->cycle;
    }
    if (avr->interrupt_state) avr_service_interrupts(avr);
  }
  shim->shared.cycle = avr->cycle;
  return shim->event;
}

// Returns how many bytes fitted. The first starts at the cycle `now`, or when the line is free.
uint32_t shim_send(shim_t *shim, const uint8_t *bytes, uint32_t size, uint64_t now,
                   uint32_t byte_cycles) {
  const bool was_idle = !queued(&shim->to_board);
  if (shim->line_free_at < now) shim->line_free_at = now;
  uint32_t count = 0;
  while (count < size && queued(&shim->to_board) < QUEUE_SIZE) {
    shim->line_free_at += byte_cycles;
    shim->arrivals[shim->to_board.head % QUEUE_SIZE] = shim->line_free_at;
    push(&shim->to_board, bytes[count++]);
  }
  if (was_idle) usart_await_byte(shim);
  return count;
}

uint32_t shim_receive(shim_t *shim, uint8_t *bytes, uint32_t size) {
  uint32_t count = 0;
  while (count < size && queued(&shim->to_host)) bytes[count++] = pop(&shim->to_host);
  return count;
}
