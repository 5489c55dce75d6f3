package orders;

import java.util.List;
import java.util.NoSuchElementException;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/orders")
public class OrderController {
    public record NewOrder(String customer, List<Ordering.Wish> items) {}

    @Autowired
    private Ordering ordering;

    @PostMapping
    public ResponseEntity<Ordering.Summary> place(@RequestBody NewOrder order) {
        return ResponseEntity.status(HttpStatus.CREATED).body(ordering.place(order.customer(), order.items()));
    }

    @GetMapping("/{id}")
    public Ordering.Summary find(@PathVariable long id) {
        return ordering.find(id);
    }

    @PostMapping("/{id}/cancellation")
    public Ordering.Summary cancel(@PathVariable long id) {
        return ordering.cancel(id);
    }

    @DeleteMapping("/{id}")
    public void forget(@PathVariable long id) {
        ordering.forget(id);
    }

    @ExceptionHandler({NoSuchElementException.class, IllegalStateException.class})
    public ResponseEntity<String> refuse(RuntimeException error) {
        HttpStatus status = error instanceof NoSuchElementException ? HttpStatus.NOT_FOUND : HttpStatus.CONFLICT;
        return ResponseEntity.status(status).body(error.getMessage());
    }
}
