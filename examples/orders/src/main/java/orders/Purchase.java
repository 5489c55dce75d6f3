package orders;

import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.List;

@Entity
public class Purchase {
    public enum Status { OPEN, CANCELLED }

    @Id
    @GeneratedValue
    private Long id;

    private String customer;
    private Status status = Status.OPEN;

    @OneToMany(cascade = CascadeType.ALL)
    @JoinColumn
    private List<Item> items = new ArrayList<>();

    protected Purchase() {}

    public Purchase(String customer) {
        this.customer = customer;
    }

    public void addItem(Item item) {
        items.add(item);
    }

    public void cancel() {
        if (status == Status.CANCELLED) {
            throw new IllegalStateException("purchase " + id + " is cancelled already");
        }
        status = Status.CANCELLED;
    }

    public Long getId() {
        return id;
    }

    public String getCustomer() {
        return customer;
    }

    public Status getStatus() {
        return status;
    }

    public List<Item> getItems() {
        return items;
    }
}
